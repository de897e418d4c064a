#pragma once

#include "libcore/queue/queue.hpp"

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace notifyd::metrics {

/// Prometheus's text format, from the shared counters and the results of `status` and `queue`.
/// No label comes from a client, so the number of series is fixed by the settings.
[[nodiscard]] std::string expose(const queue::Queue& queue, const nlohmann::json& status,
                                 const nlohmann::json& usage);

} // namespace notifyd::metrics
