#pragma once

#include "config/config.hpp"
#include "daemon/access/name_set.hpp"
#include "libcore/base/hash.hpp"
#include "protocol/scram/verifier.hpp"

#include <memory>
#include <string_view>

namespace notifyd::access {

/// What one user may do.
class Grant {
public:
    Grant() = default; ///< Everything.
    explicit Grant(const config::User& user)
        : databases_{user.databases}, listen_{user.listen}, notify_{user.notify}, admin_{user.admin} {}

    bool may_connect(std::string_view database) const { return databases_.contains(database); }
    bool may_listen(std::string_view channel) const { return listen_.contains(channel); }
    /// Only if every channel under the prefix is allowed.
    bool may_listen_prefix(std::string_view prefix) const { return listen_.contains_all_under(prefix); }
    bool may_notify(std::string_view channel) const { return notify_.contains(channel); }
    bool admin() const { return admin_; }

private:
    NameSet databases_;
    NameSet listen_;
    NameSet notify_;
    bool admin_ = true;
};

/// The users of one version of the settings.
class Policy {
public:
    /// `secret` must be the same in all workers, or an unknown user would show by a salt that varies.
    Policy(const config::Config& config, HashKey secret);

    bool needs_password() const { return !accounts_.empty(); }

    /// Null for an unknown user. With no users defined, everyone may do everything.
    std::shared_ptr<const Grant> grant_for(std::string_view user) const;

    /// A decoy for an unknown user.
    scram::Verifier verifier_for(std::string_view user) const;

private:
    struct Account {
        scram::Verifier verifier;
        std::shared_ptr<const Grant> grant;
    };

    void add(const config::User& user);

    NameMap<Account> accounts_;
    std::shared_ptr<const Grant> stranger_;
    scram::Verifier decoy_model_;
    HashKey secret_;
};

/// Throws an Error that names the user or file if a verifier, pattern, certificate or key is bad.
void check(const config::Config& config);

} // namespace notifyd::access
