#pragma once

#include "daemon/broker/routing/listeners.hpp"
#include "daemon/broker/routing/topics.hpp"

namespace notifyd::routing {

/// Finds in the ring what resumed subscriptions missed. All that wait when a scan starts share it
/// and its logs, and it goes a slice at a time, so that a crowd of resumes stalls nobody.
class Replayer {
public:
    Replayer(const queue::Queue& queue, Topics& topics, Listeners& listeners)
        : queue_{queue}, topics_{topics}, listeners_{listeners}, scans_{Scan{queue}, Scan{queue}} {}

    /// `first_run` holds the subscription's start, and is pinned.
    void add(Subscription& subscription, Position first_run);
    /// To be called before a subscription with a replay is dropped.
    void forget(Subscription& subscription);

    /// A scan has begun, and its logs must not be spilled yet.
    bool scanning() const { return running().start != Position::never(); }
    bool busy() const { return oldest_pin() != Position::never(); }
    Position oldest_pin() const { return std::min(scans_[0].start, scans_[1].start); }
    void step();

private:
    struct Scan {
        explicit Scan(const queue::Queue& queue) : index{queue} {}
        TopicIndex index;
        Position start = Position::never();
        Position end;
    };

    const Scan& running() const { return scans_[running_]; }
    void hand_over(Topic& topic);

    const queue::Queue& queue_;
    Topics& topics_;
    Listeners& listeners_;
    std::array<Scan, 2> scans_; ///< One runs while the other collects.
    std::size_t running_ = 0;
    Position at_;
};

} // namespace notifyd::routing
