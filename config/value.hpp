#pragma once

#include "config/settings.hpp"

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

namespace notifyd::config {

/// Turns a value as it was written (in a flag or a variable, always a string) into the form that
/// config/json.hpp reads. A relative path is taken from `base`. Throws Invalid, starting with `where`.
[[nodiscard]] nlohmann::json read_value(const Rule& rule, const nlohmann::json& written,
                                        std::string_view where, const std::filesystem::path& base = {});

/// The reverse: as a person would write it, and hidden if it is secret.
[[nodiscard]] nlohmann::json show_value(const Rule& rule, const nlohmann::json& value);

/// The candidate that takes the fewest edits to reach from `word`.
[[nodiscard]] std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

} // namespace notifyd::config
