#include "daemon/broker/broker.hpp"

#include "daemon/broker/session.hpp"

#include <fmt/format.h>

namespace notifyd::broker {
namespace {

using queue::Counter;
using queue::Gauge;
using queue::Reason;

/// An id's low bits, modulo the number of workers, name its worker. The node's number above them is
/// never zero, which keeps it clear of Linux's process ids: notifications relayed from PostgreSQL carry
/// those.
constexpr std::uint32_t local_ids = 1 << queue::local_id_bits;

} // namespace

Broker::Broker(const queue::Member& member, config::Config config, CancelForwarder forward_cancel)
    : member_{member}, config_{std::move(config)}, policy_{config_, queue().header().hash_key},
      forward_cancel_{std::move(forward_cancel)}, publisher_{member},
      router_{member, config_.state_directory, config_.max_backlog_bytes} {}

void Broker::begin_turn(bool woken) {
    member_.beat();
    reasons_ = member_.take_signals();
    woken_ = woken;
    told_to_stop_ |= reasons_.has(Reason::stop);
    if (reasons_.has(Reason::room)) {
        publisher_.resume();
    }
}

void Broker::publish() {
    publisher_.append();
    router_.route();
    if (reasons_.has(Reason::notify)) {
        // A worker that was awake anyway may have routed it before it saw the signal: no wake-up then.
        if (router_.take_found()) {
            member_.count(Counter::necessary_wakeups);
        } else if (woken_) {
            member_.count(Counter::unnecessary_wakeups);
        }
    }
}

void Broker::end_turn() {
    router_.maintain(std::exchange(reasons_, {}));
}

void Broker::configure(config::Config config) {
    policy_ = access::Policy{config, queue().header().hash_key};
    config_ = std::move(config);
    router_.backlog().set_limit(config_.max_backlog_bytes);
    for (const auto& [id, session] : std::unordered_map{sessions_}) {
        session->check_access();
    }
}

std::uint32_t Broker::enrol(Session& session) {
    const std::uint32_t ids_per_worker = local_ids / queue().workers();
    // Counting first, with the atomic increment as a fence, means that two workers do not both take
    // the last place.
    member_.set(Gauge::connections, sessions_.size() + 1);
    std::uint32_t started = member_.slot().sessions_started.fetch_add(1);
    if (queue().total(Gauge::connections) > config_.max_connections || sessions_.size() >= ids_per_worker) {
        member_.set(Gauge::connections, sessions_.size());
        throw Error{sqlstate::too_many_connections, "sorry, too many clients already",
                    fmt::format("max_connections is {}.", config_.max_connections)};
    }
    for (;; started = member_.slot().sessions_started.fetch_add(1)) {
        // Loaded after the count is stored, so that a node which renumbers knows whether the old one is in
        // use.
        const std::uint32_t first_id = queue().header().node_number.load() * local_ids;
        const std::uint32_t id = first_id + started % ids_per_worker * queue().workers() + member_.index();
        if (sessions_.emplace(id, &session).second) {
            return id;
        }
    }
}

void Broker::withdraw(std::uint32_t id) {
    sessions_.erase(id);
    member_.set(Gauge::connections, sessions_.size());
}

std::uint32_t Broker::cancel_key(std::uint32_t id) const {
    return static_cast<std::uint32_t>(NameHash{}(std::to_string(id)));
}

void Broker::cancel(std::uint32_t id, std::uint32_t key) {
    if (const unsigned worker = id % local_ids % queue().workers(); worker != member_.index()) {
        forward_cancel_(worker, id, key);
    } else if (const auto found = sessions_.find(id); found != sessions_.end() && key == cancel_key(id)) {
        found->second->cancel();
    }
}

double Broker::queue_usage() {
    publisher_.append();
    const queue::Position head = router_.route();
    // A worker publishes its backlog before its position, so nothing falls between the two.
    std::uint64_t bytes = 0;
    for (unsigned worker = 0; worker < queue().workers(); ++worker) {
        bytes += head.since(queue().slot(worker).position.load().position);
        bytes += queue().slot(worker).gauges.get(Gauge::backlog_bytes);
    }
    const auto limit = std::max<std::uint64_t>(1, router_.backlog().limit_bytes());
    return std::min(1.0, static_cast<double>(bytes) / static_cast<double>(limit));
}

} // namespace notifyd::broker
