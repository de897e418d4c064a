#pragma once

#include "clients/bench/workload.hpp"

namespace notifyd::bench {

/// `throughput` and `latency`. Both measure, print the report, and throw if a delivery went wrong.
void measure_traffic(const Session& session, const Workload& workload);

void measure_connecting(const Session& session, const ConnectPlan& plan);

} // namespace notifyd::bench
