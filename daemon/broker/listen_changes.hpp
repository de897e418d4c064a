#pragma once

#include "daemon/broker/routing/router.hpp"

namespace notifyd::broker {

/// One LISTEN or UNLISTEN, waiting for its transaction to commit.
struct ListenChange {
    enum class Kind { listen, unlisten, unlisten_all };
    Kind kind;
    routing::Subscribe target;
};

/// What a transaction's changes come to. A channel that is dropped and then joined again stays
/// subscribed, with what waits for it, unless the second time names a position.
struct NetChange {
    std::vector<routing::Subscription*> dropped;
    std::vector<routing::Subscribe> added;
    bool resumes = false;
};

NetChange net_change(std::span<const ListenChange> changes, const routing::Router& router,
                     routing::Listener& listener);

} // namespace notifyd::broker
