#include "daemon/broker/greeting.hpp"

#include "libcore/base/text.hpp"

#include <fmt/format.h>

namespace notifyd::broker {
namespace {

std::string identifier(std::string_view name) {
    if (!is_utf8(name)) {
        throw Error{sqlstate::character_not_in_repertoire, "the names of users and databases must be UTF-8"};
    }
    return std::string{clip_utf8(name, queue::max_database_bytes)};
}

void check_transport(const Client& client) {
    const config::Config& config = client.broker.config();
    if (client.peer.is_loopback()) {
        return;
    }
    if (client.peer.tls() != Peer::Tls::active && !config.allow_remote_without_tls) {
        throw Error{sqlstate::invalid_authorization, "connections from other machines must use TLS",
                    "Connect with sslmode=verify-full."};
    }
    if (config.users.empty() && !config.allow_remote_without_password) {
        throw Error{sqlstate::invalid_authorization,
                    "connections from other machines need a user with a password"};
    }
}

} // namespace

void grant_access(Client& client, std::string_view user, bool used_password) {
    check_transport(client);
    const access::Policy& policy = client.broker.policy();
    std::shared_ptr<const access::Grant> grant = policy.grant_for(user);
    if (!grant || (policy.needs_password() && !used_password)) {
        throw Error{sqlstate::invalid_authorization, fmt::format("user \"{}\" no longer has access", user)};
    }
    if (!grant->may_connect(client.database)) {
        throw Error{sqlstate::insufficient_privilege,
                    fmt::format("permission denied for database \"{}\"", client.database)};
    }
    client.grant = std::move(grant);
}

std::size_t Greeting::receive(Client& client, std::string_view input) {
    if (login_) {
        const auto frame = pg::decode_frame(input, limits::login_message_bytes);
        if (!frame) {
            return 0;
        }
        if (frame->type == 'X') {
            outcome_ = Outcome::hang_up;
        } else if (frame->type != 'p') {
            throw Error{
                sqlstate::protocol_violation,
                fmt::format("expected SASL response, got message type {}", static_cast<int>(frame->type))};
        } else if (login_->step(frame->body, client.replies())) {
            admit(client);
        }
        return frame->size();
    }

    const auto packet = pg::decode_startup(input);
    if (!packet) {
        return 0;
    }
    if (packet->kind == pg::Startup::Kind::start) {
        start(client, *packet);
    } else if (packet->kind == pg::Startup::Kind::cancel) {
        client.broker.cancel(packet->cancel_id, packet->cancel_key);
        outcome_ = Outcome::hang_up;
    } else {
        negotiate(client, *packet, input.size() > packet->size);
    }
    return packet->size;
}

void Greeting::negotiate(Client& client, const pg::Startup& request, bool more_input) {
    const bool ssl = request.kind == pg::Startup::Kind::ssl_request;
    if (std::exchange(ssl ? asked_ssl_ : asked_gss_, true) || client.peer.tls() == Peer::Tls::active) {
        throw Error{sqlstate::feature_not_supported, "encryption has already been negotiated"};
    }
    if (!ssl || client.peer.tls() != Peer::Tls::offered) {
        client.replies().push_back('N');
        return;
    }
    if (more_input) { // Someone in between could have put it there.
        throw Error{sqlstate::protocol_violation, "received unencrypted data after SSL request"};
    }
    client.replies().push_back('S');
    client.peer.start_tls();
}

void Greeting::start(Client& client, const pg::Startup& startup) {
    if (client.peer.is_surplus()) {
        throw Error{sqlstate::too_many_connections, "sorry, too many clients already",
                    "notifyd has run out of file descriptors."};
    }
    if (startup.minor_version != 0 || !startup.protocol_options.empty()) {
        pg::write_negotiation(client.replies(), startup.protocol_options);
    }
    user_ = identifier(startup.user);
    client.database = identifier(startup.database);
    settings_.assign(startup.settings.begin(), startup.settings.end());
    check_transport(client);
    if (client.broker.policy().needs_password()) {
        login_.emplace(client.broker.policy(), user_, client.peer.channel_binding()).start(client.replies());
    } else {
        admit(client);
    }
}

void Greeting::admit(Client& client) {
    grant_access(client, user_, used_password());
    client.settings.start(user_,
                          std::vector<sql::Settings::StartupParameter>{settings_.begin(), settings_.end()});
    outcome_ = Outcome::logged_in;
}

} // namespace notifyd::broker
