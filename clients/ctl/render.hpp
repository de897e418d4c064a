#pragma once

// Results as text for people. It goes by their shape and by the units in their keys, so that a field
// that the daemon gains is shown without a change here.

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <vector>

namespace notifyd::ctl {

enum class Numbers { rounded, exact };

/// Single values as two columns, then each list of objects as a table.
[[nodiscard]] std::string render_result(const nlohmann::json& result, Numbers numbers = Numbers::rounded);

/// A list of objects, with a heading. With no `columns` it has one for every key.
[[nodiscard]] std::string render_rows(const nlohmann::json& rows, std::vector<std::string> columns = {},
                                      Numbers numbers = Numbers::rounded);

[[nodiscard]] std::string human_bytes(double bytes);
[[nodiscard]] std::string human_count(double count);
[[nodiscard]] std::string human_seconds(double seconds);

/// Everything past ASCII is escaped, since some of it can steer a terminal.
[[nodiscard]] std::string to_ascii_json(const nlohmann::json& value);

} // namespace notifyd::ctl
