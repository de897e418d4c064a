#pragma once

#include "config/settings.hpp"

#include <map>
#include <nlohmann/json_fwd.hpp>

namespace notifyd::config {

/// Where settings come from, besides the environment. It is kept for reloads.
struct Sources {
    std::string file;
    std::map<std::string, std::vector<std::string>, std::less<>> flags; ///< By key, as typed.
};

/// Defaults, then the file, then NOTIFYD_* variables, then flags. Throws Invalid.
[[nodiscard]] Config load(const Sources& sources);

/// "--a-b" and "NOTIFYD_A_B" for the key a_b.
[[nodiscard]] std::string flag_name(std::string_view key);
[[nodiscard]] std::string variable_name(std::string_view key);

/// Throws Invalid unless these settings may serve `address`, which is not a loopback one.
void check_remote_access(const Config& config, std::string_view address);

struct Reload {
    Config config; ///< The fresh settings, but with the running values of those that need a restart.
    std::vector<std::string> applied;
    std::vector<std::string> needs_restart;
};

/// Raising max_connections past the `connection_slots` that were set aside at the start needs a restart.
[[nodiscard]] Reload plan_reload(const Config& running, const Config& fresh, std::uint64_t connection_slots);

/// The settings for people to read: no secrets, and times with their units.
[[nodiscard]] nlohmann::json describe(const Config& config);

} // namespace notifyd::config
