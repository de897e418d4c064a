#include "daemon/broker/portals.hpp"

#include "daemon/broker/limits.hpp"

#include <fmt/format.h>

namespace notifyd::broker {

Portal& Portals::look_up(std::string_view name) {
    const auto found = named_.find(significant_part(name));
    if (found == named_.end() || !found->second.source) {
        throw Error{sqlstate::invalid_cursor_name, fmt::format("portal \"{}\" does not exist", name)};
    }
    return found->second;
}

Portal& Portals::create_named(std::string_view name) {
    if (named_.size() >= limits::portals || named_bytes_ > limits::statement_bytes) {
        throw Error{sqlstate::program_limit_exceeded,
                    fmt::format("too many portals: a transaction may have {}, in {} MiB", limits::portals,
                                limits::statement_bytes >> 20),
                    "Close those that are no longer used."};
    }
    Portal& portal = named_[std::string{significant_part(name)}];
    if (portal.source) {
        throw Error{sqlstate::duplicate_cursor, fmt::format("cursor \"{}\" already exists", name)};
    }
    return portal;
}

void Portals::count(Portal& portal) {
    if (&portal != &unnamed_) {
        named_bytes_ -= portal.counted_bytes;
        portal.counted_bytes =
            portal.cursor.memory_bytes() + (portal.source ? portal.source->memory_bytes() : 0);
        named_bytes_ += portal.counted_bytes;
    }
}

bool Portals::remove(std::string_view name) {
    if (name.empty()) {
        unnamed_.close();
        return true;
    }
    const auto found = named_.find(significant_part(name));
    if (found == named_.end()) {
        return false;
    }
    named_bytes_ -= found->second.counted_bytes;
    named_.erase(found);
    return true;
}

void Portals::remove_since(std::uint64_t savepoints) {
    if (unnamed_.savepoints >= savepoints) {
        unnamed_.close();
    }
    std::erase_if(named_, [&](const auto& entry) {
        const bool doomed = entry.second.savepoints >= savepoints;
        named_bytes_ -= doomed ? entry.second.counted_bytes : 0;
        return doomed;
    });
}

} // namespace notifyd::broker
