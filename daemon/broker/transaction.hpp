#pragma once

#include "daemon/broker/listen_changes.hpp"
#include "daemon/broker/pending_notifications.hpp"
#include "daemon/broker/portals.hpp"

namespace notifyd::broker {

enum class TransactionState : std::uint8_t {
    none,
    implicit,       ///< Until the end of this statement, or until Sync.
    implicit_block, ///< Until the end of a query string with several statements.
    block,          ///< After BEGIN.
    failed,         ///< A block after an error.
};

struct Savepoint {
    std::string name;
    std::uint64_t serial;
    PendingNotifications::Mark notifications;
    std::size_t listen_changes;
    std::size_t settings;
};

/// All that lasts until a commit or a rollback.
struct Transaction {
    PendingNotifications notifications;
    std::vector<ListenChange> listen_changes;
    std::vector<Savepoint> savepoints;
    std::uint64_t savepoints_made = 0;
    Portals portals;
    std::int64_t start_us = 0;
    bool has_run_statement = false;

    [[gnu::always_inline]] void clear() {
        notifications.clear();
        listen_changes.clear();
        savepoints.clear();
        portals.clear();
        has_run_statement = false;
        start_us = 0;
    }
    std::size_t memory_bytes() const {
        constexpr std::size_t name_bytes = 64;
        return notifications.memory_bytes() + portals.memory_bytes() +
               listen_changes.capacity() * (sizeof(ListenChange) + name_bytes) +
               savepoints.capacity() * (sizeof(Savepoint) + name_bytes);
    }
};

} // namespace notifyd::broker
