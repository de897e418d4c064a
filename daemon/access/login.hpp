#pragma once

#include "daemon/access/policy.hpp"
#include "libcore/base/buffer.hpp"
#include "protocol/scram/exchange.hpp"

#include <string>
#include <string_view>

namespace notifyd::access {

/// One client's SCRAM-SHA-256 login, in PostgreSQL's messages. It may outlive the Policy.
class Login {
public:
    /// With `channel_binding` (tls-server-end-point data), SCRAM-SHA-256-PLUS is offered too.
    Login(const Policy& policy, std::string_view user, std::string_view channel_binding);

    /// Appends AuthenticationSASL.
    void start(Buffer& out);

    /// Takes the body of a 'p' message and appends the reply. True means logged in, and the caller
    /// sends AuthenticationOk. Throws 28P01 for a wrong password or unknown user, else 08P01.
    bool step(std::string_view password_message_body, Buffer& out);

private:
    enum class Awaiting { mechanism, first_message, proof };

    void choose_mechanism(std::string_view body, Buffer& out);
    void challenge(std::string_view message, Buffer& out);

    std::string user_;
    scram::Exchange exchange_;
    Awaiting awaiting_ = Awaiting::mechanism;
};

} // namespace notifyd::access
