#pragma once

#include "libcore/queue/queue.hpp"

#include <nlohmann/json_fwd.hpp>

namespace notifyd::supervisor {

// What the control socket says about the shared memory. None of it needs a worker's help.

[[nodiscard]] nlohmann::json report_counters(const queue::Queue& queue);
[[nodiscard]] nlohmann::json report_gauges(const queue::Queue& queue);
[[nodiscard]] nlohmann::json report_queue(const queue::Queue& queue);
[[nodiscard]] nlohmann::json report_process(const queue::Queue& queue, unsigned index);

} // namespace notifyd::supervisor
