#include "daemon/access/policy.hpp"

#include "daemon/access/tls.hpp"
#include "libcore/base/error.hpp"
#include "libcore/base/text.hpp"

#include <fmt/core.h>

namespace notifyd::access {

Policy::Policy(const config::Config& config, HashKey secret) : secret_{secret} {
    for (const config::User& user : config.users) {
        try {
            add(user);
        } catch (Error& error) {
            error.message = fmt::format("user \"{}\": {}", printable(user.name), error.message);
            throw;
        }
    }
    if (config.users.empty()) {
        stranger_ = std::make_shared<const Grant>();
    } else {
        decoy_model_ = accounts_.at(config.users.front().name).verifier;
    }
}

void Policy::add(const config::User& user) {
    const auto verifier = scram::parse_verifier(user.password);
    if (!verifier) {
        throw Error{sqlstate::invalid_parameter_value,
                    "password is not a SCRAM-SHA-256 verifier; make one with `notifyctl hash-password`"};
    }
    if (!accounts_.emplace(user.name, Account{*verifier, std::make_shared<const Grant>(user)}).second) {
        throw Error{sqlstate::invalid_parameter_value, "defined more than once"};
    }
}

std::shared_ptr<const Grant> Policy::grant_for(std::string_view user) const {
    const auto found = accounts_.find(user);
    return found == accounts_.end() ? stranger_ : found->second.grant;
}

scram::Verifier Policy::verifier_for(std::string_view user) const {
    // Made for known users too, so that both kinds take the same time.
    const scram::Verifier decoy =
        scram::decoy_verifier(decoy_model_, {reinterpret_cast<const char*>(&secret_), sizeof secret_}, user);
    const auto found = accounts_.find(user);
    return found == accounts_.end() ? decoy : found->second.verifier;
}

void check(const config::Config& config) {
    const Policy policy{config, {}};
    if (config.tls) {
        const TlsContext context{*config.tls};
    }
}

} // namespace notifyd::access
