#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace notifyd::config {

/// The keys that a TOML text sets, checked, in the form that config/json.hpp reads. `path` is named in
/// errors, and relative paths start from its folder. Throws Invalid.
[[nodiscard]] nlohmann::json parse_file(std::string_view text, const std::filesystem::path& path);

/// A settings file, certificate or key. Throws Invalid.
[[nodiscard]] std::string read_file(const std::string& path);

} // namespace notifyd::config
