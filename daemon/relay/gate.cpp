#include "daemon/relay/gate.hpp"

#include "daemon/relay/messages.hpp"
#include "libcore/os/clock.hpp"

#include <fmt/core.h>

namespace notifyd::relay {
namespace {

using nlohmann::json;
using routing::Subscribe;

/// The lease that a subscription needs, if any.
std::optional<std::string_view> lease_name(const Coverage& coverage, const Subscribe& target) {
    const std::string_view name = queue::channel_of(target.key);
    if (!coverage.on_demand()) {
        return coverage.overlaps(name, target.prefix) ? std::optional{all_channels} : std::nullopt;
    }
    if (target.prefix) {
        throw Error{sqlstate::feature_not_supported,
                    "cannot listen to a prefix: this database is relayed from PostgreSQL, whose LISTEN needs "
                    "each channel's name",
                    R"(List the relay's channels in its settings, or set its mode to "wal".)"};
    }
    return name;
}

void check_answer(const Coverage& coverage, const Subscribe& target, const Answer& answer) {
    const std::string_view name = queue::channel_of(target.key);
    if (!answer.refusal.empty()) {
        throw Error{
            sqlstate::feature_not_supported,
            fmt::format(R"(channel "{}" cannot be relayed from PostgreSQL: {})", name, answer.refusal),
            "Choose another name, or list the channels to relay in the relay's settings."};
    }
    if (target.after && target.after->position() < answer.since) {
        throw Error{
            sqlstate::history_lost,
            fmt::format(R"(cannot resume: "{}" was not being relayed all the time since this position)",
                        name),
            coverage.on_demand()
                ? "Listen, and then resynchronise. Channels listed in the relay's settings are relayed "
                  "even while they have no listener."
                : "Listen, and then resynchronise."};
    }
}

} // namespace

Gate::Gate(broker::Broker& broker, Send send) : broker_{broker}, send_{std::move(send)} {
    for (const config::Relay& settings : broker.config().relays) {
        relays_.emplace(settings.database,
                        Relay{settings.database, process_name(settings), Coverage{settings}});
    }
    broker_.set_gate(this);
    broker_.router().on_topic_removed([this](const routing::Topic& topic) {
        if (Relay* const relay = relay_of(topic.key); relay != nullptr && relay->coverage.on_demand()) {
            relay->maybe_unused.emplace_back(queue::channel_of(topic.key));
        }
    });
}

Gate::~Gate() {
    broker_.set_gate(nullptr);
    broker_.router().on_topic_removed({});
}

Gate::Relay* Gate::relay_of(std::string_view key) {
    const auto found = relays_.find(queue::database_of(key));
    return found == relays_.end() ? nullptr : &found->second;
}

bool Gate::admit(broker::Peer& peer, std::span<const Subscribe> added) {
    Relay* const relay = added.empty() ? nullptr : relay_of(added.front().key);
    if (relay == nullptr) {
        return true;
    }
    check_era(*relay);
    const auto known = request_of_.find(&peer);
    const Request& request = known != request_of_.end() ? *known->second : start_request(peer, *relay, added);
    if (request.failure) {
        throw Error{*request.failure};
    }
    if (!request.settled()) {
        return false;
    }
    for (const Subscribe& target : added) {
        if (const auto name = lease_name(relay->coverage, target)) {
            check_answer(relay->coverage, target, *relay->leases.find(*name)->answer);
        }
    }
    forget(peer);
    return true;
}

Gate::Request& Gate::start_request(broker::Peer& peer, Relay& relay, std::span<const Subscribe> added) {
    Request& request = requests_.emplace_back(Request{&peer, &relay, os::coarse_ms() + patience_ms});
    request_of_[&peer] = std::prev(requests_.end());
    for (const Subscribe& target : added) {
        if (const auto name = lease_name(relay.coverage, target)) {
            request.claims.emplace_back(*name, &relay.leases.claim(*name));
        }
    }
    advance(request);
    return request;
}

void Gate::advance(Request& request) {
    while (!request.settled() && request.claims[request.answered].second->answer) {
        ++request.answered;
    }
}

bool Gate::waiting(broker::Peer& peer) const {
    const auto found = request_of_.find(&peer);
    return found != request_of_.end() && !found->second->settled();
}

void Gate::interrupt(broker::Peer& peer, const Error& reason) {
    if (waiting(peer)) {
        request_of_.at(&peer)->failure = reason;
        peer.wake();
    }
}

void Gate::forget(broker::Peer& peer) {
    const auto found = request_of_.find(&peer);
    if (found == request_of_.end()) {
        return;
    }
    Relay& relay = *found->second->relay;
    for (auto& [name, lease] : found->second->claims) {
        if (--lease->claims == 0 && relay.coverage.on_demand()) {
            relay.maybe_unused.push_back(std::move(name));
        }
    }
    requests_.erase(found->second);
    request_of_.erase(found);
}

void Gate::on_message(const json& message) {
    const json& type = message.at("type");
    for (auto& [database, relay] : relays_) {
        if ((type == "started" || type == "exited") && message.at("name") == relay.name) {
            relay.index =
                type == "started" ? std::optional{message.at("index").get<unsigned>()} : std::nullopt;
            start_over(relay);
        } else if (type == "relay_answers" && relay.index == message.at("from").get<unsigned>()) {
            take_answers(relay, message.at("list"));
        }
    }
}

void Gate::take_answers(Relay& relay, const json& list) {
    for (const json& answer : list) {
        relay.leases.accept(answer.get<Answer>());
    }
    for (Request& request : requests_) {
        if (!request.settled()) {
            advance(request);
            if (request.settled()) {
                request.peer->wake();
            }
        }
    }
}

void Gate::check_eras() {
    for (auto& [database, relay] : relays_) {
        check_era(relay);
    }
}

void Gate::check_era(Relay& relay) {
    if (relay.index && era_of(broker_.queue(), *relay.index).load() != relay.era) {
        start_over(relay);
    }
}

/// It does not wait for the relay's own gap: a dead relay appends none until it has been replaced.
void Gate::start_over(Relay& relay) {
    if (relay.index) {
        relay.era = era_of(broker_.queue(), *relay.index).load();
    }
    broker_.router().fail_listeners(outage_reason, [&](const routing::Topic& topic) {
        return queue::database_of(topic.key) == relay.database &&
               relay.coverage.overlaps(queue::channel_of(topic.key), topic.prefix);
    });
    relay.leases.start_over();
    for (Request& request : requests_) {
        if (request.relay == &relay) {
            request.answered = 0;
        }
    }
}

void Gate::end_turn(std::int64_t now_ms) {
    while (next_deadline_ms() <= now_ms) {
        Request& request = requests_.front();
        interrupt(*request.peer,
                  {sqlstate::connection_failure,
                   fmt::format(
                       R"(cannot listen: the relay of database "{}" is down, or did not answer within {} s)",
                       request.relay->database, patience_ms / 1000),
                   "Try again later. notifyctl status shows the cause."});
        // It stays until its session asks again, and must not hide the deadlines of the others.
        request.deadline_ms = now_ms + patience_ms;
        requests_.splice(requests_.end(), requests_, requests_.begin());
    }
    for (auto& [database, relay] : relays_) {
        send_asks(relay);
    }
}

void Gate::send_asks(Relay& relay) {
    for (const std::string& channel : std::exchange(relay.maybe_unused, {})) {
        if (broker_.router().topics().live().find(queue::make_key(relay.database, channel), false) ==
            nullptr) {
            relay.leases.release(channel);
        }
    }
    // With no process to hear them they can go: "started" makes the leases start over.
    if (const std::vector<Ask> asks = relay.leases.take_asks(); !asks.empty() && relay.index) {
        send_(forward(*relay.index, "relay_asks", asks));
    }
}

} // namespace notifyd::relay
