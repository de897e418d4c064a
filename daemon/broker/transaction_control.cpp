#include "daemon/broker/transaction_control.hpp"

#include "daemon/broker/sql_host.hpp"

#include <fmt/format.h>

namespace notifyd::broker {
namespace {

using sql::StatementKind;
using State = TransactionState;

[[gnu::always_inline]] inline void end(Client& client, bool committed, bool chain) {
    client.transaction().clear();
    client.settings.end_transaction(committed, chain);
    client.state = chain ? State::block : State::none;
}

/// Returns false, with nothing changed, while the gate holds it back.
bool change_subscriptions(Client& client, routing::Listener& listener) {
    routing::Router& router = client.broker.router();
    const NetChange net = net_change(client.transaction().listen_changes, router, listener);
    for (const routing::Subscribe& added : net.added) {
        check_may_listen(client, added.key, added.prefix); // Again, since a reload may have come between.
    }
    const std::size_t most = client.broker.config().max_channels_per_session;
    if (!net.added.empty() && listener.subscriptions.size() - net.dropped.size() + net.added.size() > most) {
        throw Error{sqlstate::program_limit_exceeded,
                    fmt::format("a session may listen to {} channels", most),
                    "Listen to a prefix, or raise max_channels_per_session."};
    }
    if (Gate* const gate = client.broker.gate(); gate != nullptr && !gate->admit(client.peer, net.added)) {
        return false;
    }
    if (!net.dropped.empty() || net.resumes) {
        client.outbox.finish_commit();
    }
    router.change(listener, net.dropped, net.added);
    return true;
}

void stop_listening_if_unused(Client& client) {
    const routing::Listener* const listener = client.outbox.listener();
    if (listener != nullptr && listener->subscriptions.empty() && !listener->failure) {
        client.outbox.stop_listening();
    }
}

bool commit_listen_changes(Client& client) {
    try {
        const bool changed = change_subscriptions(client, client.outbox.start_listening(client.recipient));
        stop_listening_if_unused(client);
        return changed;
    } catch (const Error&) {
        if (Gate* const gate = client.broker.gate()) {
            gate->forget(client.peer);
        }
        stop_listening_if_unused(client);
        end(client, false, false);
        throw;
    }
}

bool finish(Client& client, bool chain) {
    Transaction& transaction = client.transaction();
    Publisher& publisher = client.broker.publisher();
    const PendingNotifications& notifications = transaction.notifications;
    const bool changes_subscriptions = !transaction.listen_changes.empty();
    // Its earlier commits go first, so that a new LISTEN does not hear them.
    if ((changes_subscriptions && !client.outbox.publish_own()) ||
        (!notifications.empty() && !publisher.make_room(notifications.queue_bytes()))) {
        return client.pause(Wait::room);
    }
    if (changes_subscriptions && !commit_listen_changes(client)) {
        return client.pause(Wait::gate);
    }
    if (!notifications.empty()) {
        client.outbox.hold_for(publisher.add(client.database, notifications));
    }
    end(client, true, chain);
    return true;
}

void undo_to(Client& client, const Savepoint& savepoint) {
    Transaction& transaction = client.transaction();
    transaction.notifications.rollback_to(savepoint.notifications);
    transaction.listen_changes.resize(savepoint.listen_changes);
    client.settings.rollback_to(savepoint.settings);
}

void require_block(const Client& client, std::string_view command) {
    if (client.state < State::block) {
        throw Error{sqlstate::no_active_sql_transaction,
                    fmt::format("{} can only be used in transaction blocks", command)};
    }
}

void define_savepoint(Client& client, std::string_view name) {
    Transaction& transaction = client.transaction();
    if (transaction.savepoints.size() >= limits::savepoints) {
        throw Error{sqlstate::program_limit_exceeded,
                    fmt::format("a transaction may have {} savepoints", limits::savepoints)};
    }
    transaction.savepoints.push_back({std::string{name}, ++transaction.savepoints_made,
                                      transaction.notifications.mark(), transaction.listen_changes.size(),
                                      client.settings.mark()});
}

} // namespace

void enter(Client& client, const sql::Statement* statement) {
    if (client.state == State::none) {
        client.state = State::implicit;
    } else if (client.state == State::failed &&
               (statement == nullptr ||
                (statement->kind != StatementKind::commit && statement->kind != StatementKind::rollback &&
                 statement->kind != StatementKind::rollback_to &&
                 statement->kind != StatementKind::prepare_transaction))) {
        throw Error{sqlstate::in_failed_sql_transaction,
                    "current transaction is aborted, commands ignored until end of transaction block"};
    }
}

bool commit(Client& client) {
    return finish(client, false);
}

void fail(Client& client) {
    if (client.state < State::block) {
        end(client, false, false);
        return;
    }
    const std::vector<Savepoint>& savepoints = client.transaction().savepoints;
    undo_to(client, savepoints.empty() ? Savepoint{} : savepoints.back());
    client.state = State::failed;
}

void run_begin(Client& client, const sql::Statement& statement) {
    if (client.state == State::block) {
        client.notice(sql::Severity::warning,
                      {sqlstate::active_sql_transaction, "there is already a transaction in progress"});
    }
    SqlHost host{client};
    host.transaction_start_us();
    const State before = std::exchange(client.state, State::block);
    try {
        client.settings.apply(statement, host);
    } catch (const Error&) {
        client.state = before;
        throw;
    }
}

bool run_end(Client& client, const sql::Statement& statement, std::string_view& tag) {
    const bool commits = statement.kind == StatementKind::commit;
    if (statement.chain) {
        require_block(client, commits ? "COMMIT AND CHAIN" : "ROLLBACK AND CHAIN");
    }
    const State before = client.state;
    if (!commits || before == State::failed) {
        tag = "ROLLBACK";
        end(client, false, statement.chain);
    } else if (!finish(client, statement.chain)) {
        return false;
    }
    if (before < State::block) {
        client.notice(sql::Severity::warning,
                      {sqlstate::no_active_sql_transaction, "there is no transaction in progress"});
    }
    return true;
}

bool run_prepare_transaction(Client& client, const sql::Statement& statement, std::string_view& tag) {
    if (client.state != State::block && client.state != State::implicit_block) {
        return run_end(client, statement, tag);
    }
    end(client, false, false);
    throw Error{sqlstate::object_not_in_prerequisite_state, "prepared transactions are disabled"};
}

void run_savepoint(Client& client, const sql::Statement& statement) {
    if (statement.kind == StatementKind::savepoint) {
        require_block(client, "SAVEPOINT");
        define_savepoint(client, statement.name);
        return;
    }
    const bool releases = statement.kind == StatementKind::release;
    require_block(client, releases ? "RELEASE SAVEPOINT" : "ROLLBACK TO SAVEPOINT");
    std::vector<Savepoint>& savepoints = client.transaction().savepoints;
    const auto found = std::find_if(savepoints.rbegin(), savepoints.rend(),
                                    [&](const Savepoint& each) { return each.name == statement.name; });
    if (found == savepoints.rend()) {
        throw Error{sqlstate::invalid_savepoint,
                    fmt::format("savepoint \"{}\" does not exist", statement.name)};
    }
    savepoints.erase(found.base(), savepoints.end());
    if (releases) {
        savepoints.pop_back();
        return;
    }
    undo_to(client, savepoints.back());
    client.transaction().portals.remove_since(savepoints.back().serial);
    client.state = State::block;
}

} // namespace notifyd::broker
