#pragma once

#include "daemon/broker/outbox.hpp"
#include "libcore/os/clock.hpp"

namespace notifyd::broker {

/// A session's state, apart from its socket. The protocol flows and the statements work on it.
struct Client {
    Client(Broker& shared, Peer& connection, routing::Recipient& session)
        : broker{shared}, peer{connection}, recipient{session}, outbox{shared, connection, settings} {}

    Broker& broker;
    Peer& peer;
    routing::Recipient& recipient;
    sql::Settings settings;
    Outbox outbox;
    std::string database;
    std::shared_ptr<const access::Grant> grant;
    std::unique_ptr<PreparedStatements> statements; ///< Once it has prepared one.
    std::unique_ptr<Workspace> workspace;           ///< While it is in a request or a transaction.

    std::uint32_t id = 0;
    TransactionState state = TransactionState::none;
    Wait wait = Wait::none;
    bool in_query = false; ///< A query has paused between rows, and can be cancelled.
    bool cancelled = false;
    bool took_position = false; ///< So its next ReadyForQuery must wait for all before that position.

    Buffer& replies() { return outbox.replies(); }
    Transaction& transaction() const { return workspace->transaction; }
    PreparedStatements& prepared() {
        if (!statements) {
            statements = std::make_unique<PreparedStatements>();
        }
        return *statements;
    }
    sql::ParseLimits parse_limits() const { return {broker.config().max_channel_bytes}; }

    /// Returns false, so that a step can end with `return client.pause(...)`. It is then called again.
    bool pause(Wait reason) {
        wait = reason;
        return false;
    }
    /// Pauses if the client must read first.
    bool may_reply() { return !outbox.full() || pause(Wait::output); }
    /// Pauses, too, if the others are due a turn.
    bool may_continue() {
        return may_reply() && (os::coarse_ms() < workspace->slice_end_ms || pause(Wait::turn));
    }

    void notice(sql::Severity severity, const Error& content) {
        if (settings.wants(severity)) {
            outbox.report(severity == sql::Severity::notice ? pg::Level::notice : pg::Level::warning,
                          content);
        }
    }
};

} // namespace notifyd::broker
