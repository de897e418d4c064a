#include "daemon/worker/reports.hpp"

#include "daemon/broker/session.hpp"

#include <nlohmann/json.hpp>

namespace notifyd::worker {
namespace {

using broker::Broker;
using broker::Session;
using nlohmann::json;

constexpr std::size_t max_names = 100;

double seconds_since(std::int64_t then_ms) {
    return static_cast<double>(os::coarse_ms() - then_ms) / 1000;
}

bool hears(const broker::Client& client, std::string_view channel) {
    const routing::Listener* const listener = client.outbox.listener();
    const std::string key = queue::make_key(client.database, channel);
    bool found = false;
    client.broker.router().topics().live().match(
        key, client.broker.queue().hash(key), [&](const routing::Topic& topic) {
            found |= listener != nullptr && listener->subscriptions.contains(&topic);
        });
    return found;
}

bool matches(const Session& session, const json& filters) {
    const broker::Client& client = session.client();
    const auto allows = [&](const char* name, const auto& value) {
        const auto wanted = filters.find(name);
        return wanted == filters.end() || *wanted == value();
    };
    return allows("pid", [&] { return client.id; }) &&
           allows("user", [&] { return client.settings.user(); }) &&
           allows("database", [&] { return client.database; }) &&
           allows("state", [&] { return session.activity(); }) &&
           allows("application", [&] { return client.settings.get("application_name"); }) &&
           (!filters.contains("channel") || hears(client, filters["channel"].get<std::string>()));
}

json describe(Broker& broker, const Session& session, std::uint64_t owed_bytes) {
    const broker::Client& client = session.client();
    const routing::Listener* const listener = client.outbox.listener();
    json row;
    json& names = row["channels"] = json::array();
    row["position"] = nullptr;
    if (listener != nullptr) {
        for (auto each = listener->subscriptions.begin();
             each != listener->subscriptions.end() && names.size() < max_names; ++each) {
            names.push_back(std::string{queue::channel_of(each->first->key)} +
                            (each->first->prefix ? "*" : ""));
        }
        std::sort(names.begin(), names.end());
        row["position"] = std::min(listener->next(), broker.queue().head()).bytes();
    }
    row["pid"] = client.id;
    row["worker"] = broker.member().index();
    row["user"] = client.settings.user();
    row["database"] = client.database;
    row["address"] = client.peer.address();
    row["application"] = client.settings.get("application_name");
    row["state"] = session.activity();
    row["tls"] = client.peer.tls() == broker::Peer::Tls::active;
    row["channel_count"] = listener != nullptr ? listener->subscriptions.size() : 0;
    row["owed_bytes"] = owed_bytes;
    row["connected_seconds"] = seconds_since(session.started_ms());
    return row;
}

json clients(Broker& broker, const json& arguments) {
    std::vector<std::pair<std::uint64_t, const Session*>> found;
    for (const auto& [id, session] : broker.sessions()) {
        if (matches(*session, arguments)) {
            const routing::Listener* const listener = session->client().outbox.listener();
            found.emplace_back(listener != nullptr ? listener->owed_bytes() : 0, session);
        }
    }
    std::ranges::sort(found, {},
                      [](const auto& each) { return std::pair{~each.first, each.second->client().id}; });
    json result{{"total", found.size()}, {"clients", json::array()}};
    found.resize(std::min(found.size(), arguments.value("limit", found.size())));
    for (const auto& [owed_bytes, session] : found) {
        result["clients"].push_back(describe(broker, *session, owed_bytes));
    }
    return result;
}

json named(std::string_view key) {
    json row;
    row["database"] = queue::database_of(key);
    row["channel"] = queue::channel_of(key);
    return row;
}

json channels(Broker& broker) {
    json result{{"channels", json::array()}, {"unheard", json::array()}};
    const routing::Topics& topics = broker.router().topics();
    for (const routing::Topic& topic : topics.all()) {
        if (topics.is_live(topic) && !topic.feeds.empty()) {
            json& row = result["channels"].emplace_back(named(topic.key));
            row["prefix"] = topic.prefix;
            row["listeners"] = topic.feeds.size();
            row["notifications"] = topic.notifications;
            row["backlog_bytes"] = topic.log.end().bytes - topic.oldest_cursor().bytes;
        }
    }
    for (const broker::Unheard::Channel& unheard : broker.publisher().unheard().channels()) {
        if (!unheard.key.empty()) {
            json& row = result["unheard"].emplace_back(named(unheard.key));
            row["count"] = unheard.notifications;
            row["seconds_ago"] = seconds_since(unheard.last_ms);
        }
    }
    return result;
}

json terminate(Broker& broker, const json& arguments) {
    const auto id = arguments.at("pid").get<std::uint64_t>();
    const auto found =
        id > UINT32_MAX ? broker.sessions().end() : broker.sessions().find(static_cast<std::uint32_t>(id));
    if (found == broker.sessions().end()) {
        return {{"found", false}};
    }
    found->second->terminate(
        {sqlstate::admin_shutdown, "terminating connection due to administrator command"});
    return {{"found", true}};
}

} // namespace

json answer(Broker& broker, std::string_view command, const json& arguments) {
    return command == "clients"     ? clients(broker, arguments)
           : command == "channels"  ? channels(broker)
           : command == "terminate" ? terminate(broker, arguments)
                                    : json::object();
}

} // namespace notifyd::worker
