#pragma once

#include "daemon/child/context.hpp"

#include <chrono>
#include <memory>

namespace notifyd::cluster {

class State;

/// The supervisor's hold on the cluster's helper: it owns what must outlive each of its processes.
class Role {
public:
    /// How long a helper may go on sending its backlog at a shutdown.
    static constexpr std::chrono::seconds longest_flush{20};

    explicit Role(const config::Config& config);

    /// What the helper must inherit.
    int file() const;
    /// In the supervisor, before any child starts.
    void prepare(queue::Queue& queue, unsigned index) const;
    /// In the child.
    int run(child::Context& context) const;

private:
    std::shared_ptr<State> state_;
    std::uint64_t node_number_;
};

} // namespace notifyd::cluster
