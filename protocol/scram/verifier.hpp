#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace notifyd::scram {

/// What a server keeps in place of a password.
struct Verifier {
    std::uint32_t iterations = 0;
    std::string salt;
    std::string stored_key;
    std::string server_key;
};

/// Reads PostgreSQL's format: SCRAM-SHA-256$<iterations>:<salt>$<stored key>:<server key>.
[[nodiscard]] std::optional<Verifier> parse_verifier(std::string_view text);

/// A verifier that no password matches, for a user who does not exist. To a client it looks like
/// `model`, with a salt that is always the same for the same `secret` and `user`.
[[nodiscard]] Verifier decoy_verifier(const Verifier& model, std::string_view secret, std::string_view user);

} // namespace notifyd::scram
