#pragma once

#include "daemon/child/context.hpp"
#include "daemon/supervisor/listeners.hpp"

#include <functional>

namespace notifyd::supervisor {

/// A place in the daemon that one child at a time fills. Its position in the list is its index.
struct Role {
    std::string kind; ///< "worker", or a helper's.
    std::string name; ///< Unique.
    std::function<int(child::Context&)> run;
    bool uses_queue = true;   ///< Its index is its slot in the queue, so these come first.
    std::vector<int> sockets; ///< Listening sockets that it inherits.
    std::vector<int> files;   ///< Other descriptors that stay open in it.
    std::chrono::milliseconds time_to_stop{5000};
    /// If set, runs once in the supervisor, before any child starts.
    std::function<void(queue::Queue&, unsigned index)> prepare;

    bool is_worker() const { return kind == "worker"; }
};

[[nodiscard]] std::vector<Role> list_roles(const config::Config& config, const std::vector<Listener>& clients,
                                           const std::vector<Listener>& metrics);

} // namespace notifyd::supervisor
