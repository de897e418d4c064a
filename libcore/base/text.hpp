#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace notifyd {

[[nodiscard]] bool is_utf8(std::string_view bytes);

/// The longest start of UTF-8 `text` that fits `max_bytes` and ends between characters.
[[nodiscard]] std::string_view clip_utf8(std::string_view text, std::size_t max_bytes);

/// Text that is safe in a log line or on a terminal: control characters, direction overrides and
/// invalid UTF-8 become escapes such as \n and \x1b, and a backslash is doubled.
[[nodiscard]] std::string printable(std::string_view bytes);

} // namespace notifyd
