#pragma once

#include "daemon/broker/peer.hpp"
#include "daemon/broker/routing/router.hpp"

namespace notifyd::broker {

/// Holds back a LISTEN until a source outside the daemon is sure to feed it.
class Gate {
public:
    /// Returns whether these may be subscribed to right now. If not, the peer is woken once it is no
    /// longer waiting(), and must ask again. Throws an Error if they cannot be served.
    virtual bool admit(Peer& peer, std::span<const routing::Subscribe> added) = 0;
    virtual bool waiting(Peer& peer) const = 0;
    /// Makes a waiting peer's next admit() throw.
    virtual void interrupt(Peer& peer, const Error& reason) = 0;
    /// The peer will not ask again.
    virtual void forget(Peer& peer) = 0;

protected:
    ~Gate() = default;
};

} // namespace notifyd::broker
