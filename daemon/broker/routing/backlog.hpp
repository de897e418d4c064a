#pragma once

#include "daemon/broker/routing/listeners.hpp"
#include "daemon/broker/routing/topics.hpp"

namespace notifyd::routing {

/// Moves what pinned listeners need out of the ring, within max_backlog_bytes for the whole daemon.
/// Where that or the disk does not allow it, the listener that is owed the most is closed.
class Backlog {
public:
    Backlog(const queue::Member& member, Topics& topics, Listeners& listeners, std::uint64_t max_bytes)
        : member_{member}, topics_{topics}, listeners_{listeners}, max_bytes_{max_bytes} {}

    void set_limit(std::uint64_t max_bytes) { max_bytes_ = max_bytes; }
    /// The setting, or half of the disk that is free or ours, whichever is less.
    std::uint64_t limit_bytes() const;

    /// Afterwards no log refers to the ring before `limit`.
    void spill(Position limit);
    /// Enforces the limit as if the records before `spill_limit` were spilled too.
    void shed(Position spill_limit = {});

private:
    struct Debt {
        std::uint64_t bytes;
        Listener* listener;
    };

    /// Largest last.
    std::vector<Debt> debts() const;
    /// Closes and removes at least the last of `debts`, and adds to the count of those `closed`.
    void evict(std::vector<Debt>& debts, std::size_t& closed, SqlState state, std::string_view cause);
    bool over_limit(Position spill_limit) const;

    queue::Member member_;
    Topics& topics_;
    Listeners& listeners_;
    std::uint64_t max_bytes_;
};

} // namespace notifyd::routing
