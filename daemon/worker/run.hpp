#pragma once

#include "daemon/child/context.hpp"

namespace notifyd::worker {

/// Serves clients until it is told to stop. Returns the process's exit status.
int run(child::Context& context);

} // namespace notifyd::worker
