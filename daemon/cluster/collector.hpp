#pragma once

#include "daemon/cluster/outbox.hpp"
#include "libcore/queue/interest.hpp"
#include "libcore/queue/reader.hpp"
#include "protocol/cluster/parcel.hpp"

namespace notifyd::cluster {

/// Moves what this node's clients commit from the queue to the outbox, at once, so that NATS never
/// holds the ring. Each append becomes a parcel.
class Collector {
public:
    /// Goes on where its predecessor stopped.
    Collector(const queue::Member& member, const State& state, Outbox& outbox,
              std::uint64_t max_backlog_bytes);

    void set_limit(std::uint64_t max_backlog_bytes) { max_backlog_bytes_ = max_backlog_bytes; }
    bool behind() const { return reader_.behind(); }
    void collect();
    /// Keeps to the backlog limit as if `more_bytes` were spilled too. The outbox counts as one listener:
    /// it is given up if it is owed the most. Returns whether it was, as far as `collected`.
    bool shed(std::uint64_t more_bytes, queue::Position collected);
    void publish_gauges() const;

private:
    void pack(queue::Position start, queue::Position end);

    queue::Member member_;
    const State& state_;
    Outbox& outbox_;
    std::uint64_t max_backlog_bytes_;
    queue::Interest interest_;
    queue::Reader reader_;
    ParcelWriter writer_;
};

} // namespace notifyd::cluster
