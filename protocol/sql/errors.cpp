#include "protocol/sql/errors.hpp"

#include "libcore/base/text.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/limits.hpp"
#include "protocol/sql/statement.hpp"

#include <algorithm>

namespace notifyd::sql {

Problem::Problem(SqlState code, fmt::string_view format, fmt::format_args arguments)
    : error_{code, fmt::vformat(format, arguments)} {}

Problem::~Problem() = default;

Problem& Problem::hint(std::string_view text) {
    error_.hint = text;
    return *this;
}

Problem& Problem::detail(std::string_view text) {
    error_.detail = text;
    return *this;
}

Problem& Problem::at(std::string_view source, const char* where) {
    error_.position = 1 + count_characters({source.begin(), where});
    return *this;
}

void Problem::raise() {
    throw std::move(error_);
}

Problem unsupported(std::string_view what) {
    return Problem{{state::feature_not_supported, fmt::format("{} is not supported", what),
                    "notifyd has no tables. It runs LISTEN, NOTIFY, transactions, settings and SELECT of "
                    "simple expressions."}};
}

void refuse(const Statement& statement) {
    unsupported(statement.name).raise();
}

void exceed_limit(std::string_view what, std::size_t limit) {
    problem(state::program_limit_exceeded, "{} exceeds the limit of {}", what, limit).raise();
}

void exceed_depth() {
    problem(state::statement_too_complex, "stack depth limit exceeded")
        .hint(fmt::format("Expressions and JSON values may nest {} deep.", limits::depth))
        .raise();
}

void reject_utf8(std::string_view bytes) {
    // Whole blocks first, so that a fault at the end of a long text is found at the validator's speed.
    for (const std::size_t step : {std::size_t{4096}, std::size_t{0}}) {
        while (!bytes.empty()) {
            const std::string_view part =
                step > 0 ? clip_utf8(bytes, step) : bytes.substr(0, utf8_length(bytes.front()));
            if (part.empty() || !is_utf8(part) || part.find('\0') != std::string_view::npos) {
                break;
            }
            bytes.remove_prefix(part.size());
        }
    }
    problem(state::character_not_in_repertoire, "invalid byte sequence for encoding \"UTF8\": {}",
            hex_bytes(bytes.substr(0, utf8_length(bytes.front()))))
        .raise();
}

std::string hex_bytes(std::string_view bytes) {
    std::string text;
    for (const char byte : bytes) {
        text += fmt::format("{}0x{:02x}", text.empty() ? "" : " ", static_cast<unsigned char>(byte));
    }
    return text;
}

} // namespace notifyd::sql
