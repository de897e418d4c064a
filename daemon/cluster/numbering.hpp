#pragma once

#include "daemon/cluster/state.hpp"
#include "libcore/queue/queue.hpp"

namespace notifyd::cluster {

/// Keeps this node's session ids apart from other nodes'. A node must serve before it can ask anyone, so
/// it starts with a number of its own choosing; of two that meet with the same, the younger takes another.
/// Clients skip notifications that carry their own id, so a foreign id that a session here could also have
/// is changed on its way in.
class Numbering {
public:
    /// No node has this number.
    static constexpr std::uint32_t mask_number = 255;

    /// Before any session starts. Zero picks a number at random.
    static void start(queue::Queue& queue, Shared& shared, std::uint64_t number);

    Numbering(queue::Queue& queue, Shared& shared) : queue_{queue}, shared_{shared} {}

    Node self() const;
    /// Yields to `other` if need be, to the number that `known` nodes have used least recently.
    /// Returns whether the two had the same number.
    bool meet(const Node& other, std::span<const Peer> known);
    void mask_senders(std::span<char> frames) const;

private:
    queue::Queue& queue_;
    Shared& shared_;
};

} // namespace notifyd::cluster
