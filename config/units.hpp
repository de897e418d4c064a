#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace notifyd::config {

/// "4096", "64MB", "1.5 GiB". As in PostgreSQL, kB, MB and GB are powers of 1024.
[[nodiscard]] std::optional<std::uint64_t> parse_size(std::string_view text);

/// "500ms", "30s", "1.5 min", in milliseconds. A bare number could mean anything, and is refused.
[[nodiscard]] std::optional<std::uint64_t> parse_time(std::string_view text);

[[nodiscard]] std::optional<std::uint64_t> parse_number(std::string_view text);

/// In the largest unit that is exact.
[[nodiscard]] std::string format_size(std::uint64_t bytes);
[[nodiscard]] std::string format_time(std::uint64_t ms);

struct Address {
    std::string host; ///< A name, an IP address with no brackets, or "*" for every interface.
    std::uint16_t port;
};

/// "127.0.0.1:7432", "[::1]:7432", "localhost:0", "*:7432".
[[nodiscard]] std::optional<Address> parse_address(std::string_view text);

[[nodiscard]] std::string lower_case(std::string_view text);

} // namespace notifyd::config
