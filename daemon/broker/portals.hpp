#pragma once

#include "daemon/broker/prepared.hpp"
#include "daemon/sql/cursor.hpp"

namespace notifyd::broker {

/// A statement with its parameters bound, and how far it has run.
struct Portal {
    std::shared_ptr<const Prepared> source;    ///< Keeps the statement alive. A simple query needs none.
    const sql::Statement* statement = nullptr; ///< Null for an empty query.
    std::shared_ptr<const sql::Plan> plan;     ///< If it returns rows.
    sql::Cursor cursor;
    std::vector<std::uint16_t> result_formats;
    std::uint64_t rows = 0;       ///< Sent since the last PortalSuspended or CommandComplete.
    std::uint64_t savepoints = 0; ///< How many had been made before it.
    std::size_t counted_bytes = 0;
    std::int64_t deadline_ms = 0; ///< For statement_timeout; 0 until it has run for a while.
    bool finished = false;

    void close() {
        source.reset();
        plan.reset();
    }
};

/// A transaction's portals. "" is the unnamed one.
class Portals {
public:
    /// Throws 34000 if there is none.
    Portal& find(std::string_view name) { return name.empty() && unnamed_.source ? unnamed_ : look_up(name); }
    /// A portal to fill in, which exists once it has a source. Throws 42P03 if the name is taken.
    Portal& create(std::string_view name) {
        if (!name.empty()) {
            return create_named(name);
        }
        unnamed_.close();
        return unnamed_;
    }
    /// Counts a filled-in named portal against the limit.
    void count(Portal& portal);
    bool remove(std::string_view name);
    /// Those made after this many savepoints had been.
    void remove_since(std::uint64_t savepoints);
    void clear() {
        unnamed_.close();
        if (!named_.empty()) {
            remove_since(0);
        }
    }

    /// The simple protocol runs its statements in the unnamed portal.
    Portal& unnamed() { return unnamed_; }
    std::size_t memory_bytes() const { return named_bytes_ + unnamed_.cursor.memory_bytes(); }

private:
    Portal& look_up(std::string_view name);
    Portal& create_named(std::string_view name);

    Portal unnamed_;
    NameMap<Portal> named_;
    std::size_t named_bytes_ = 0;
};

} // namespace notifyd::broker
