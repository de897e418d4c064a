#pragma once

#include "daemon/cluster/numbering.hpp"
#include "libcore/queue/writer.hpp"
#include "protocol/cluster/parcel.hpp"

namespace notifyd::cluster {

/// Appends other nodes' commits to the queue, together with the record of how far we have read.
/// Crash: the record is proposed before the append and confirmed after it. A successor that finds a
/// proposal open looks in the ring, which the helper's kept place has preserved, for the append.
class Intake {
public:
    /// Settles a predecessor's proposal. A Collector must hold the ring, and not yet have read on.
    Intake(const queue::Member& member, Shared& shared, const Numbering& numbering);

    /// The most that a parcel may take in the queue.
    std::size_t max_parcel_bytes() const { return queue_.ring_bytes() / 2; }
    static std::size_t queue_bytes_of(std::span<const ParcelRun> runs);
    /// If not, commit() first. An empty intake has room for any parcel.
    bool has_room_for(std::size_t queue_bytes) const;

    void add(std::span<const ParcelRun> runs);
    /// Closes every listener of this node, after what has been added so far.
    void add_gap(std::string_view reason);

    /// Appends what has been added, and records `incoming`; or does neither, if the ring lacks room.
    /// Then Reason::room will come.
    [[nodiscard]] bool commit(const Incoming& incoming);

private:
    bool appended_since(queue::Position from) const;

    const queue::Queue& queue_;
    Shared& shared_;
    const Numbering& numbering_;
    queue::Writer writer_;
    queue::Batch batch_;
};

} // namespace notifyd::cluster
