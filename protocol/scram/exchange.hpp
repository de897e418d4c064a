#pragma once

#include "protocol/scram/verifier.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace notifyd::scram {

inline constexpr std::string_view plain_mechanism = "SCRAM-SHA-256";
inline constexpr std::string_view bound_mechanism = "SCRAM-SHA-256-PLUS";

/// The server's side of one SCRAM-SHA-256 exchange (RFC 5802 and 7677). As in PostgreSQL, the user
/// name inside the messages is ignored. A message that breaks the rules is an Error (08P01).
class Exchange {
public:
    /// `channel_binding` is the tls-server-end-point data, or empty if binding is not on offer.
    Exchange(Verifier verifier, std::string channel_binding, std::string server_nonce);

    bool offers_binding() const { return !channel_binding_.empty(); }
    void choose(std::string_view mechanism);

    /// Answers client-first-message.
    [[nodiscard]] std::string challenge(std::string_view message);

    /// Answers client-final-message, or gives nothing if the password was wrong.
    [[nodiscard]] std::optional<std::string> conclude(std::string_view message) const;

private:
    void check_binding_flag(std::string_view flag) const;

    Verifier verifier_;
    std::string channel_binding_;
    std::string nonce_;
    bool bound_ = false;
    std::string expected_binding_;
    std::string transcript_;
};

} // namespace notifyd::scram
