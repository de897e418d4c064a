#pragma once

#include "daemon/supervisor/roles.hpp"

#include <sys/types.h>

namespace notifyd::supervisor {

struct Spawned {
    pid_t pid;
    os::Fd link;
};

/// Forks a child that runs the role and never returns here. Throws std::system_error.
[[nodiscard]] Spawned spawn(const Role& role, unsigned index, const config::Config& config,
                            queue::Queue& queue);

} // namespace notifyd::supervisor
