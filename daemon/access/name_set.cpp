#include "daemon/access/name_set.hpp"

#include "libcore/base/error.hpp"
#include "libcore/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace notifyd::access {

NameSet::NameSet(const config::Patterns& patterns) : everything_{!patterns} {
    std::vector<std::string> prefixes;
    for (const std::string& pattern : patterns.value_or(std::vector<std::string>{})) {
        const std::size_t star = pattern.find('*');
        if (pattern.empty() || star < pattern.size() - 1) {
            throw Error{
                sqlstate::invalid_parameter_value,
                fmt::format("\"{}\" is neither a name nor a prefix that ends in a star", printable(pattern))};
        }
        (star == std::string::npos ? names_ : prefixes).push_back(pattern.substr(0, star));
    }
    std::ranges::sort(names_);
    std::ranges::sort(prefixes);
    for (std::string& prefix : prefixes) {
        if (prefixes_.empty() || !prefix.starts_with(prefixes_.back())) {
            everything_ = prefix.empty();
            prefixes_.push_back(std::move(prefix));
        }
    }
}

bool NameSet::contains_all_under(std::string_view prefix) const {
    // Since no prefix covers another, only the last one that sorts no later can match.
    const auto later = std::upper_bound(prefixes_.begin(), prefixes_.end(), prefix);
    return everything_ || (later != prefixes_.begin() && prefix.starts_with(*std::prev(later)));
}

bool NameSet::is_listed(std::string_view name) const {
    return contains_all_under(name) || std::binary_search(names_.begin(), names_.end(), name);
}

} // namespace notifyd::access
