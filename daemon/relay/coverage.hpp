#pragma once

#include "config/config.hpp"
#include "daemon/access/name_set.hpp"

namespace notifyd::relay {

/// PostgreSQL's longest name, in the database's own encoding.
inline constexpr std::size_t max_upstream_name_bytes = 63;

/// A relay that does not work on demand grants all its channels at once, under this name.
inline constexpr std::string_view all_channels;

/// What a listener is told when its relay fails. The cause is for the operator, and is in the log.
inline constexpr std::string_view outage_reason = "the relay lost its connection to PostgreSQL";

inline std::string process_name(const config::Relay& settings) {
    return "relay " + settings.database;
}

/// Which channels of its database a relay feeds.
class Coverage {
public:
    struct Part {
        std::string name;
        bool prefix;
    };

    explicit Coverage(const config::Relay& settings);

    /// Whether a channel is relayed only while it has listeners.
    bool on_demand() const { return on_demand_; }
    bool contains(std::string_view channel) const { return names_.contains(channel); }
    /// Whether a listener of this channel or prefix depends on the relay.
    bool overlaps(std::string_view name, bool prefix) const;
    const std::vector<Part>& parts() const { return parts_; }

private:
    bool on_demand_;
    access::NameSet names_;
    std::vector<Part> parts_; ///< Sorted by name.
};

} // namespace notifyd::relay
