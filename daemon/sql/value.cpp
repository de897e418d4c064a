#include "daemon/sql/value.hpp"

#include "daemon/sql/encoding.hpp"
#include "daemon/sql/host.hpp"
#include "protocol/sql/errors.hpp"

namespace notifyd::sql {

void Context::exceed_work() {
    problem(state::program_limit_exceeded, "too much memory or work is needed for one row")
        .hint("Send less in each statement.")
        .raise();
}

char* Context::allocate_value(std::size_t bytes) {
    if (bytes > limits::value_bytes) {
        problem(state::program_limit_exceeded, "requested length too large")
            .detail(fmt::format("A value may have {} bytes.", limits::value_bytes))
            .raise();
    }
    return allocate(bytes);
}

std::string_view Context::from_client(std::string_view bytes) {
    if (is_plain_ascii(bytes)) {
        return copy(bytes);
    }
    const Encoding& encoding = host().encoding();
    if (encoding.converts()) {
        charge_parsing(bytes);
    }
    Buffer scratch;
    return copy(encoding.to_utf8(bytes, scratch));
}

std::string_view Context::encode(std::string_view text) {
    const Encoding& encoding = host().encoding();
    if (!encoding.converts()) {
        return text;
    }
    charge_parsing(text);
    Buffer scratch;
    return copy(encoding.from_utf8(text, scratch));
}

} // namespace notifyd::sql
