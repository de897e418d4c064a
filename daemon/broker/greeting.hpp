#pragma once

#include "daemon/access/login.hpp"
#include "daemon/broker/client.hpp"
#include "protocol/pg/startup.hpp"

namespace notifyd::broker {

/// A connection's first packets, up to the point where it is logged in. Every Error is fatal.
class Greeting {
public:
    enum class Outcome { pending, logged_in, hang_up };

    /// Handles the first packet of `input` if it is whole, and returns its size, or else zero.
    std::size_t receive(Client& client, std::string_view input);

    Outcome outcome() const { return outcome_; }
    /// Set from the start-up packet on, if the user has to give a password.
    bool used_password() const { return login_.has_value(); }
    std::string_view user() const { return user_; }

private:
    void negotiate(Client& client, const pg::Startup& request, bool more_input);
    void start(Client& client, const pg::Startup& startup);
    void admit(Client& client);

    Outcome outcome_ = Outcome::pending;
    bool asked_ssl_ = false;
    bool asked_gss_ = false;
    std::string user_;
    std::vector<std::pair<std::string, std::string>> settings_;
    std::optional<access::Login> login_;
};

/// Looks up what the user may do under the current settings. Throws if it may not be connected.
void grant_access(Client& client, std::string_view user, bool used_password);

} // namespace notifyd::broker
