#pragma once

// Messages from the server that have a fixed form.

#include "libcore/base/error.hpp"
#include "protocol/pg/wire.hpp"

#include <span>

namespace notifyd::pg {

enum class Bare : char {
    parse_complete = '1',
    bind_complete = '2',
    close_complete = '3',
    no_data = 'n',
    portal_suspended = 's',
    empty_query = 'I',
};

/// Returns where the body goes.
[[gnu::always_inline]] inline char* write_header(Buffer& out, char type, std::size_t body_bytes) {
    char* const frame = out.extend(header_bytes + body_bytes);
    frame[0] = type;
    store_u32(frame + 1, static_cast<std::uint32_t>(body_bytes + 4));
    return frame + header_bytes;
}

inline void write(Buffer& out, Bare message) {
    write_header(out, static_cast<char>(message), 0);
}

[[gnu::always_inline]] inline void write_ready(Buffer& out, char transaction_status) {
    *write_header(out, 'Z', 1) = transaction_status;
}

[[gnu::always_inline]] inline void write_complete(Buffer& out, std::string_view tag) {
    *copy_bytes(write_header(out, 'C', tag.size() + 1), tag) = '\0';
}

void write_select_complete(Buffer& out, std::uint64_t rows);
void write_parameter_description(Buffer& out, std::span<const std::uint32_t> types);
/// Offers protocol 3.0, without these options.
void write_negotiation(Buffer& out, std::span<const std::string_view> unknown_options);

enum class Level { notice, warning, error, fatal };

/// A NoticeResponse or an ErrorResponse.
void write_report(Buffer& out, Level level, const Error& content);

} // namespace notifyd::pg
