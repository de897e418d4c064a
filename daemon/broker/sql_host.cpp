#include "daemon/broker/sql_host.hpp"

#include "daemon/broker/routing/history.hpp"

#include <fmt/format.h>

namespace notifyd::broker {
namespace {

[[noreturn]] void throw_invalid(const char* message) {
    throw Error{sqlstate::invalid_parameter_value, message};
}

[[noreturn]] void throw_denied(std::string_view action, std::string_view name) {
    throw Error{sqlstate::insufficient_privilege,
                fmt::format("permission denied to {} \"{}\"", action, name)};
}

[[noreturn]] void throw_too_large(std::size_t max_bytes) {
    throw Error{sqlstate::program_limit_exceeded,
                fmt::format("transaction is too large: its notifications may take {} bytes", max_bytes),
                "Commit more often, or raise queue_bytes, of which a transaction may take a quarter."};
}

} // namespace

void check_may_listen(const Client& client, std::string_view key, bool prefix) {
    const std::string_view name = queue::channel_of(key);
    if (prefix ? !client.grant->may_listen_prefix(name) : !client.grant->may_listen(name)) {
        throw_denied(prefix ? "listen to prefix" : "listen to channel", name);
    }
}

void SqlHost::check_name(std::string_view name, bool prefix) const {
    if (name.empty() && !prefix) {
        throw_invalid("channel name cannot be empty");
    }
    if (name.size() > client_.broker.config().max_channel_bytes) {
        throw_invalid("channel name too long");
    }
}

void SqlHost::notify(std::string_view channel, std::string_view payload) {
    check_name(channel, false);
    if (payload.size() > client_.broker.config().max_payload_bytes) {
        throw_invalid("payload string too long");
    }
    if (!client_.grant->may_notify(channel)) {
        throw_denied("notify channel", channel);
    }
    PendingNotifications& pending = client_.transaction().notifications;
    pending.add(client_.database, {client_.id, channel, payload});
    if (const std::size_t max_bytes = client_.broker.queue().max_commit_bytes();
        pending.queue_bytes() > max_bytes) {
        throw_too_large(max_bytes); // Which rolls it back.
    }
}

void SqlHost::listen(const sql::Listen& request) {
    check_name(request.name, request.prefix);
    routing::Subscribe target{queue::make_key(client_.database, request.name), request.prefix};
    check_may_listen(client_, target.key, target.prefix);
    if (request.after) {
        target.after = routing::parse_position(client_.broker.queue(), client_.database, *request.after);
    }
    add({ListenChange::Kind::listen, std::move(target)});
}

void SqlHost::unlisten(std::string_view name, bool prefix) {
    check_name(name, prefix);
    add({ListenChange::Kind::unlisten, {queue::make_key(client_.database, name), prefix}});
}

void SqlHost::unlisten_all() {
    add({ListenChange::Kind::unlisten_all, {}});
}

void SqlHost::add(ListenChange change) {
    std::vector<ListenChange>& changes = client_.transaction().listen_changes;
    // Enough to leave every channel and join as many.
    if (const std::size_t most = 2 * client_.broker.config().max_channels_per_session + 1000;
        changes.size() >= most) {
        throw Error{sqlstate::program_limit_exceeded,
                    fmt::format("a transaction may have {} LISTEN and UNLISTEN commands", most),
                    "The limit follows max_channels_per_session."};
    }
    changes.push_back(std::move(change));
}

std::string SqlHost::position() {
    client_.outbox.publish_own();
    client_.took_position = true;
    const queue::Queue& queue = client_.broker.queue();
    return queue::Token{queue.header().epoch, queue.head()}.text();
}

std::vector<std::string> SqlHost::listening_channels() {
    std::vector<std::pair<std::uint64_t, std::string_view>> joined;
    if (const routing::Listener* const listener = client_.outbox.listener()) {
        for (const auto& [topic, subscription] : listener->subscriptions) {
            if (!topic->prefix) {
                joined.emplace_back(subscription.serial, queue::channel_of(topic->key));
            }
        }
    }
    std::ranges::sort(joined);
    std::vector<std::string> names;
    names.reserve(joined.size());
    for (const auto& [serial, name] : joined) {
        names.emplace_back(name);
    }
    return names;
}

std::array<std::int64_t, 7> SqlHost::wakeup_stats() {
    client_.outbox.publish_own();
    std::array<std::int64_t, 7> values{};
    for (std::size_t index = 0; index < values.size(); ++index) {
        values.at(index) =
            static_cast<std::int64_t>(client_.broker.queue().since_reset(queue::Counter{index}));
    }
    return values;
}

void SqlHost::reset_wakeup_stats() {
    if (!client_.grant->admin()) {
        throw Error{sqlstate::insufficient_privilege,
                    "permission denied for function pg_reset_async_wakeup_stats",
                    "It needs a user with admin = true."};
    }
    client_.broker.queue().reset_counters(static_cast<std::size_t>(queue::Counter::signals_coalesced) + 1);
}

/// BEGIN notes the time. A lone statement reads the clock only if it is asked.
std::int64_t SqlHost::transaction_start_us() {
    std::int64_t& start_us = client_.transaction().start_us;
    if (start_us == 0) {
        start_us = os::unix_time_us();
    }
    return start_us;
}

} // namespace notifyd::broker
