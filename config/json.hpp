#pragma once

#include "config/config.hpp"

#include <nlohmann/json_fwd.hpp>

namespace notifyd::config {

/// A whole Config, secrets included, as the supervisor sends it to its children.
/// Keys are those of the file; sizes are bytes and times milliseconds. A missing key leaves its member alone.
void to_json(nlohmann::json& object, const Config& config);
void from_json(const nlohmann::json& object, Config& config);

} // namespace notifyd::config
