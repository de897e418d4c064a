#pragma once

#include "daemon/child/context.hpp"

namespace notifyd::metrics {

/// The helper that serves /metrics and /healthz, from what the control socket's commands return.
int run(child::Context& context);

} // namespace notifyd::metrics
