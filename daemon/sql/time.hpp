#pragma once

// Time zones, and the output of now(). A timestamp is microseconds of Unix time.

#include "daemon/sql/value.hpp"

#include <optional>
#include <string>

namespace notifyd::sql {

/// A value of TimeZone as SHOW gives it, if it is a zone's name, an offset in hours, an INTERVAL or a POSIX
/// zone.
std::optional<std::string> canonical_zone(std::string_view text);
/// As in JSON.
std::string format_iso8601(std::int64_t unix_us, Context& context);

} // namespace notifyd::sql
