#pragma once

#include "config/config.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace notifyd::access {

/// The names that a list of patterns matches.
class NameSet {
public:
    NameSet() = default; ///< Every name.
    /// Throws an Error if a pattern is neither a name nor a prefix and a star.
    explicit NameSet(const config::Patterns& patterns);

    bool contains(std::string_view name) const { return everything_ || is_listed(name); }
    bool contains_all_under(std::string_view prefix) const;

private:
    bool is_listed(std::string_view name) const;

    bool everything_ = true;
    std::vector<std::string> names_;    ///< Sorted.
    std::vector<std::string> prefixes_; ///< Sorted, and none starts with another.
};

} // namespace notifyd::access
