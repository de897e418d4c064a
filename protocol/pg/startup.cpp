#include "protocol/pg/startup.hpp"

#include "libcore/base/error.hpp"
#include "protocol/pg/wire.hpp"

#include <fmt/format.h>

namespace notifyd::pg {
namespace {

constexpr std::size_t max_packet_bytes = 10'000;
constexpr std::uint32_t cancel_code = 80877102;
constexpr std::uint32_t ssl_code = 80877103;
constexpr std::uint32_t gss_code = 80877104;

void read_parameters(FieldReader& fields, Startup& startup) {
    for (std::string_view name = fields.string(); !name.empty(); name = fields.string()) {
        const std::string_view value = fields.string();
        if (name == "user") {
            startup.user = value;
        } else if (name == "database") {
            startup.database = value;
        } else if (name.starts_with("_pq_.")) {
            startup.protocol_options.push_back(name);
        } else if (name != "replication") {
            startup.settings.emplace_back(name, value);
        } else if (value != "false" && value != "off" && value != "no" && value != "0") {
            throw Error{sqlstate::feature_not_supported, "notifyd does not support replication connections"};
        }
    }
    fields.expect_end();
    if (startup.user.empty()) {
        throw Error{sqlstate::invalid_authorization, "no PostgreSQL user name specified in startup packet"};
    }
    if (startup.database.empty()) {
        startup.database = startup.user;
    }
}

} // namespace

std::optional<Startup> decode_startup(std::string_view input) {
    if (input.size() < 4) {
        return std::nullopt;
    }
    const std::size_t size = load_u32(input.data());
    if (size < 8 || size > max_packet_bytes) {
        throw Error{sqlstate::protocol_violation, "invalid length of startup packet",
                    "This port speaks the PostgreSQL protocol."};
    }
    if (input.size() < size) {
        return std::nullopt;
    }
    FieldReader fields{input.substr(4, size - 4)};
    const std::uint32_t code = fields.u32();
    if (code == ssl_code || code == gss_code) {
        return Startup{code == ssl_code ? Startup::Kind::ssl_request : Startup::Kind::gss_request, size};
    }
    if (code == cancel_code) {
        return Startup{.kind = Startup::Kind::cancel,
                       .size = size,
                       .cancel_id = fields.u32(),
                       .cancel_key = fields.u32()};
    }
    if (code >> 16 != 3) {
        throw Error{sqlstate::feature_not_supported,
                    fmt::format("unsupported frontend protocol {}.{}: server supports 3.0 to 3.0", code >> 16,
                                code & 0xffff)};
    }
    Startup startup{Startup::Kind::start, size, static_cast<std::uint16_t>(code)};
    read_parameters(fields, startup);
    return startup;
}

} // namespace notifyd::pg
