#pragma once

#include "clients/ctl/connection.hpp"

#include <optional>
#include <string>

namespace notifyd::ctl {

struct NotifyOptions {
    Target target;
    std::string channel;
    std::optional<std::string> payload; ///< With none, each line of standard input is one.
};

/// Publishes in order, and stops at the first line that fails, saying how far it got.
void notify(NotifyOptions options);

} // namespace notifyd::ctl
