#include "protocol/pg/wire.hpp"

#include "libcore/base/error.hpp"

#include <fmt/format.h>

namespace notifyd::pg {

void throw_bad_length(std::size_t length, std::size_t max_body_bytes) {
    if (length < 4 || length > INT32_MAX) {
        throw_malformed("invalid message length");
    }
    throw Error{
        sqlstate::program_limit_exceeded,
        fmt::format("message of {} bytes is longer than the limit of {}", length - 4, max_body_bytes)};
}

void throw_malformed(const char* problem) {
    throw Error{sqlstate::protocol_violation, problem};
}

} // namespace notifyd::pg
