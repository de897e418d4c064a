#pragma once

#include "clients/bench/listener.hpp"
#include "clients/bench/publisher.hpp"

namespace notifyd::bench {

/// Every connection of a run, logged in and subscribed.
struct Cast {
    Cast(Run& run, const Session& session);

    std::deque<Publisher> publishers;
    std::deque<Listener> listeners;
    std::deque<Listener> latecomers; ///< Stuck or resuming: they read when publishing is over.
    std::deque<Listener> idle;
    std::deque<Churner> churners;
};

} // namespace notifyd::bench
