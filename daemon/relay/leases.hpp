#pragma once

#include "daemon/relay/coverage.hpp"
#include "libcore/base/error.hpp"
#include "libcore/base/hash.hpp"
#include "libcore/queue/position.hpp"

#include <optional>

namespace notifyd::relay {

/// From a worker to a relay. A ticket of 0 gives the channel up.
struct Ask {
    std::string channel;
    std::uint64_t ticket = 0;
};

/// From a relay to a worker.
struct Answer {
    std::string channel;
    std::uint64_t ticket = 0;
    queue::Position since; ///< From here on the queue holds all of the channel's notifications.
    std::string refusal;   ///< Empty in a grant.
};

/// What one worker has asked of one relay. Asks and answers each travel in order, but cross each
/// other. So every ask has a new ticket, and only the answer to the latest counts: an older grant may
/// have been followed by an UNLISTEN upstream, or by an outage.
class Leases {
public:
    struct Lease {
        std::uint64_t ticket = 0;
        std::optional<Answer> answer;
        std::size_t claims = 0; ///< By sessions that wait to listen.
    };

    /// Asks for the channel unless that has been done. The lease stays while it is claimed.
    Lease& claim(std::string_view channel);
    const Lease* find(std::string_view channel) const;
    /// Gives the channel up, unless it is claimed.
    void release(std::string_view channel);
    /// Ignored unless it answers a current ask.
    void accept(Answer answer);
    /// The relay has forgotten everything. What is claimed is asked for again.
    void start_over();

    std::vector<Ask> take_asks() { return std::exchange(asks_, {}); }

private:
    void ask(const std::string& channel, Lease& lease);

    NameMap<Lease> leases_;
    std::vector<Ask> asks_;
    std::uint64_t last_ticket_ = 0;
};

} // namespace notifyd::relay
