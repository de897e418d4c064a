#pragma once

// SCRAM's primitives, on strings of bytes.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace notifyd::scram {

inline constexpr std::size_t digest_bytes = 32;

[[nodiscard]] std::string sha256(std::string_view bytes);
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view bytes);

/// Takes the same time wherever the two differ.
[[nodiscard]] bool same_secret(std::string_view left, std::string_view right);

[[nodiscard]] std::string to_base64(std::string_view bytes);
/// Accepts only what to_base64 gives.
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);

} // namespace notifyd::scram
