#pragma once

#include "config/config.hpp"

#include <string>

namespace notifyd::child {

/// Points spdlog's default logger at standard error, in the configured format and level.
/// `process` names this process in each line. The supervisor does this for each child.
void start_logging(const config::Config& config, const std::string& process);

void apply_log_level(const config::Config& config);

} // namespace notifyd::child
