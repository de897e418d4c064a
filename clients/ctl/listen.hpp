#pragma once

#include "clients/ctl/connection.hpp"
#include "clients/ctl/notification_format.hpp"

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace notifyd::ctl {

struct ListenOptions {
    Target target;
    std::vector<std::string> channels;
    std::vector<std::string> prefixes;
    std::string after; ///< Empty means now.
    Format format = Format::text;
    std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
    unsigned retry_for_s = 60;
    bool keep_going = false; ///< After a gap.
};

/// Prints notifications until it is stopped or has `count`. It resumes after a lost connection, and
/// where it cannot, that is a gap.
void listen(ListenOptions options);

} // namespace notifyd::ctl
