#pragma once

#include "config/config.hpp"
#include "libcore/os/fd.hpp"

#include <vector>

namespace notifyd::queue {
class Queue;
}

namespace notifyd::child {

/// What a forked child starts with. Every other descriptor but the queue's has been closed.
struct Context {
    unsigned index; ///< Workers come first, then helpers that use the queue, then those that do not.
    config::Config config;
    queue::Queue& queue;
    os::Fd link;                   ///< Its end of the socketpair to the supervisor; see Link.
    std::vector<os::Fd> listeners; ///< Listening and non-blocking. They may be shared with other workers.
};

} // namespace notifyd::child
