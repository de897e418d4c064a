#pragma once

#include "daemon/child/context.hpp"

namespace notifyd::relay {

/// The process of one [[relay]].
int run(child::Context& context, const config::Relay& settings);

} // namespace notifyd::relay
