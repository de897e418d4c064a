#pragma once

#include "config/config.hpp"

namespace notifyd::cluster {

/// Throws config::Invalid for settings with which no connection could ever work.
void check(const config::Cluster& settings);

} // namespace notifyd::cluster
