#pragma once

#include "config/config.hpp"

namespace notifyd::relay {

/// Throws an Error if a [[relay]] could never work. It connects to nothing.
void check(const config::Config& config);

} // namespace notifyd::relay
