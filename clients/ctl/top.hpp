#pragma once

#include "clients/ctl/control_client.hpp"

#include <cstdint>

namespace notifyd::ctl {

struct TopOptions {
    double interval_s = 1;
    std::uint64_t count = 0; ///< Screens to show; 0 for no end.
};

/// Redraws a terminal until `q` or a signal. Anywhere else, or with a count, it prints screen after screen.
void top(const ControlClient& daemon, const TopOptions& options);

} // namespace notifyd::ctl
