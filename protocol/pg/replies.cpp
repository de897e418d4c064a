#include "protocol/pg/replies.hpp"

#include <algorithm>
#include <array>
#include <fmt/format.h>

namespace notifyd::pg {

void write_select_complete(Buffer& out, std::uint64_t rows) {
    constexpr std::string_view word = "SELECT ";
    const fmt::format_int count{rows};
    char* const body = write_header(out, 'C', word.size() + count.size() + 1);
    *copy_bytes(copy_bytes(body, word), {count.data(), count.size()}) = '\0';
}

void write_parameter_description(Buffer& out, std::span<const std::uint32_t> types) {
    FrameWriter frame{out, 't'};
    frame.u16(types.size());
    for (const std::uint32_t type : types) {
        frame.u32(type);
    }
    frame.finish();
}

void write_negotiation(Buffer& out, std::span<const std::string_view> unknown_options) {
    FrameWriter frame{out, 'v'};
    frame.u32(3 << 16).u32(static_cast<std::uint32_t>(unknown_options.size()));
    for (const std::string_view name : unknown_options) {
        frame.string(name);
    }
    frame.finish();
}

void write_report(Buffer& out, Level level, const Error& content) {
    constexpr std::array<std::string_view, 4> names{"NOTICE", "WARNING", "ERROR", "FATAL"};
    FrameWriter frame{out, level < Level::error ? 'N' : 'E'};
    const auto field = [&](char code, std::string_view text) {
        if (!text.empty()) {
            frame.byte(code).string(text.substr(0, text.find('\0')));
        }
    };
    field('S', names.at(static_cast<std::size_t>(level)));
    field('V', names.at(static_cast<std::size_t>(level)));
    field('C', content.state.code);
    field('M', content.message);
    field('D', content.detail);
    field('H', content.hint);
    field('P', content.position == 0 ? "" : std::to_string(content.position));
    frame.byte('\0').finish();
}

} // namespace notifyd::pg
