#pragma once

#include "daemon/broker/peer.hpp"
#include "daemon/broker/pending_notifications.hpp"
#include "daemon/broker/unheard.hpp"
#include "libcore/queue/writer.hpp"

#include <unordered_set>

namespace notifyd::broker {

/// A worker's writing side: it gathers the commits of one turn into one append.
class Publisher {
public:
    /// Names a batch. A session holds back its replies until its last one has been appended.
    using Ticket = std::uint64_t;

    explicit Publisher(const queue::Member& member)
        : queue_{member.queue()}, writer_{member}, batch_{queue_}, full_bytes_{queue_.full_batch_bytes()} {}

    /// Whether a commit of this size can join the batch, after appending the batch if need be.
    bool make_room(std::size_t bytes) { return batch_.size() + bytes <= full_bytes_ || append(); }
    /// Adds one commit, after make_room().
    Ticket add(std::string_view database, const PendingNotifications& commit);

    /// Returns false while the ring has no room.
    bool append();
    bool has_appended(Ticket ticket) const { return ticket <= appended_; }
    bool stalled() const { return stalled_; }
    /// For Reason::room.
    void resume();

    /// Wakes the peer once the ring has had room again.
    void wake_when_appended(Peer& peer) { waiting_.insert(&peer); }
    void forget(Peer& peer) { waiting_.erase(&peer); }

    const Unheard& unheard() const { return unheard_; }

private:
    const queue::Queue& queue_;
    queue::Writer writer_;
    queue::Batch batch_;
    std::size_t full_bytes_;
    Ticket appended_ = 0;
    bool stalled_ = false;
    std::unordered_set<Peer*> waiting_;
    Unheard unheard_;
};

} // namespace notifyd::broker
