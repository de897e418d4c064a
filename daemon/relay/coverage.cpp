#include "daemon/relay/coverage.hpp"

#include <algorithm>

namespace notifyd::relay {

Coverage::Coverage(const config::Relay& settings)
    : on_demand_{settings.mode == "listen" && !settings.channels}, names_{settings.channels} {
    for (const std::string& pattern : settings.channels.value_or(std::vector<std::string>{"*"})) {
        parts_.push_back({pattern.substr(0, pattern.find('*')), pattern.ends_with('*')});
    }
    std::ranges::sort(parts_, {}, &Part::name);
}

bool Coverage::overlaps(std::string_view name, bool prefix) const {
    if (!prefix) {
        return contains(name);
    }
    const auto next = std::ranges::lower_bound(parts_, name, std::less{}, &Part::name);
    return names_.contains_all_under(name) || (next != parts_.end() && next->name.starts_with(name));
}

} // namespace notifyd::relay
