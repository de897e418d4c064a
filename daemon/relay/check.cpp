#include "daemon/relay/check.hpp"

#include "daemon/relay/coverage.hpp"
#include "libcore/base/error.hpp"
#include "libcore/base/text.hpp"
#include "libcore/queue/run.hpp"

#include <fmt/core.h>
#include <libpq-fe.h>

namespace notifyd::relay {
namespace {

[[noreturn]] void refuse(const config::Relay& relay, std::string_view why) {
    throw Error{sqlstate::invalid_parameter_value,
                fmt::format("the relay of database \"{}\": {}", printable(relay.database), why)};
}

/// libpq ends a URI's password at the first @ or /. It would take the rest for a host, a port or a
/// database, and name that in its errors.
bool has_stray_at_sign(std::string_view upstream) {
    if (!upstream.starts_with("postgresql://") && !upstream.starts_with("postgres://")) {
        return false;
    }
    upstream.remove_prefix(upstream.find("://") + 3);
    const std::size_t cut = upstream.find_first_of("@/");
    const std::string_view rest = cut == std::string_view::npos ? "" : upstream.substr(cut + 1);
    return rest.find('@') < rest.find('?');
}

void check_upstream(const config::Relay& relay) {
    // Not libpq's message, which quotes the string.
    PQconninfoOption* const options = PQconninfoParse(relay.upstream.c_str(), nullptr);
    if (options == nullptr) {
        refuse(relay, "upstream is not a connection string that libpq can read, such as "
                      "\"postgresql://user@host/database\" or \"host=... dbname=...\"");
    }
    PQconninfoFree(options);
    if (has_stray_at_sign(relay.upstream)) {
        refuse(relay, "in upstream, write an @ within a name or password as %40, and a / as %2F");
    }
}

void check_channels(const config::Relay& relay, std::size_t max_channel_bytes) {
    const Coverage coverage{relay};
    if (coverage.parts().empty()) {
        refuse(relay, "channels is empty; leave it out to relay every channel");
    }
    const bool listens = relay.mode == "listen" && relay.channels;
    const std::size_t max_bytes = listens ? max_upstream_name_bytes : max_channel_bytes;
    for (const auto& [name, prefix] : coverage.parts()) {
        if (listens && prefix) {
            refuse(relay, fmt::format("PostgreSQL cannot LISTEN to the prefix \"{}*\"; name each channel, or "
                                      "set mode = \"wal\"",
                                      printable(name)));
        }
        if (name.size() > max_bytes) {
            refuse(relay,
                   fmt::format("the channel \"{}\" is longer than {} bytes", printable(name), max_bytes));
        }
    }
}

} // namespace

void check(const config::Config& config) {
    for (const config::Relay& relay : config.relays) {
        if (relay.database.size() > queue::max_database_bytes) {
            refuse(relay, fmt::format("the name is longer than {} bytes", queue::max_database_bytes));
        }
        check_upstream(relay);
        check_channels(relay, config.max_channel_bytes);
    }
}

} // namespace notifyd::relay
