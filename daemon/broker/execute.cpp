#include "daemon/broker/execute.hpp"

#include "daemon/broker/sql_host.hpp"
#include "daemon/broker/transaction_control.hpp"

#include <fmt/format.h>

namespace notifyd::broker {
namespace {

using sql::StatementKind;

void run_prepare(Client& client, const sql::Statement& statement) {
    auto prepared = std::make_shared<Prepared>();
    prepared->statement = {.kind = StatementKind::query, .tag = "SELECT"};
    prepared->plan = sql::Plan::make(statement, {}, true);
    client.prepared().add(statement.name, std::move(prepared));
}

/// Like PostgreSQL's, it commits at once.
bool run_discard_all(Client& client) {
    if (client.state != TransactionState::implicit) {
        throw Error{sqlstate::active_sql_transaction, "DISCARD ALL cannot run inside a transaction block"};
    }
    if (client.transaction().has_run_statement) {
        throw Error{sqlstate::active_sql_transaction, "DISCARD ALL cannot be executed within a pipeline"};
    }
    if (!client.outbox.publish_own()) {
        return client.pause(Wait::room);
    }
    client.settings.reset_all();
    client.prepared().remove_all_named();
    SqlHost{client}.unlisten_all();
    return commit(client);
}

/// The rarer statements that neither begin nor end a transaction.
[[gnu::noinline]] void run_within_transaction(Client& client, const sql::Statement& statement) {
    SqlHost host{client};
    switch (statement.kind) {

    case StatementKind::listen: host.listen({statement.name, false, {}}); break;
    case StatementKind::unlisten: host.unlisten(statement.name, false); break;
    case StatementKind::unlisten_all: host.unlisten_all(); break;
    case StatementKind::do_block:
        for (const sql::Statement& inner : sql::body_of(statement)) {
            std::string_view unused_tag;
            run_command(client, inner, unused_tag);
        }
        break;
    case StatementKind::savepoint:
    case StatementKind::release:
    case StatementKind::rollback_to: run_savepoint(client, statement); break;
    case StatementKind::set: client.settings.apply(statement, host); break;
    case StatementKind::prepare: run_prepare(client, statement); break;
    case StatementKind::deallocate:
        client.prepared().find(statement.name);
        client.prepared().remove(statement.name);
        break;
    case StatementKind::deallocate_all: client.prepared().remove_all_named(); break;
    case StatementKind::close:
        if (!client.transaction().portals.remove(statement.name)) {
            throw Error{sqlstate::invalid_cursor_name,
                        fmt::format("cursor \"{}\" does not exist", statement.name)};
        }
        break;
    case StatementKind::close_all: client.transaction().portals.clear(); break;
    case StatementKind::no_effect: break;
    default: sql::refuse(statement);
    }
}

/// The time counts from the end of a query's first slice of work, so that short ones read no clock.
void check_statement_timeout(const Client& client, Portal& portal) {
    if (portal.deadline_ms == 0) {
        const std::int64_t timeout_ms = client.settings.milliseconds("statement_timeout");
        portal.deadline_ms = timeout_ms == 0 ? INT64_MAX : os::coarse_ms() + timeout_ms;
    } else if (os::coarse_ms() > portal.deadline_ms) {
        throw Error{sqlstate::query_canceled, "canceling statement due to statement timeout"};
    }
}

} // namespace

void bind_portal(Client& client, Portal& portal, const sql::Statement& statement,
                 const std::shared_ptr<const sql::Plan>& plan, std::span<const sql::Parameter> parameters) {
    SqlHost host{client};
    portal.rows = 0;
    portal.finished = false;
    portal.deadline_ms = 0;
    if (statement.kind != StatementKind::execute) {
        portal.statement = &statement;
        if (plan) {
            portal.cursor.open(*plan, parameters, portal.result_formats, host);
        }
        portal.plan = plan;
        return;
    }
    const PreparedStatements::Pointer target = client.prepared().find(statement.name);
    if (!target->statement || target->statement->kind == StatementKind::execute) {
        throw Error{sqlstate::feature_not_supported,
                    "EXECUTE cannot run an empty statement or another EXECUTE"};
    }
    if (target->plan) {
        portal.cursor.open_execute(*target->plan, statement, portal.result_formats, host);
    }
    portal.statement = &*target->statement;
    portal.plan = target->plan;
    portal.source = target;
}

bool run_command(Client& client, const sql::Statement& statement, std::string_view& tag) {
    tag = statement.tag;
    switch (statement.kind) {
    case StatementKind::notify: SqlHost{client}.notify(statement.name, statement.payload); break;
    case StatementKind::commit:
    case StatementKind::rollback: return run_end(client, statement, tag);
    case StatementKind::prepare_transaction: return run_prepare_transaction(client, statement, tag);
    case StatementKind::discard_all: return run_discard_all(client);
    case StatementKind::begin: run_begin(client, statement); break;
    default: run_within_transaction(client, statement);
    }
    client.transaction().has_run_statement = true;
    return true;
}

Streamed stream_rows(Client& client, Portal& portal, std::uint64_t max_rows) {
    client.in_query = false;
    if (std::exchange(client.cancelled, false)) {
        throw Error{sqlstate::query_canceled, "canceling statement due to user request"};
    }
    client.transaction().has_run_statement = true;
    SqlHost host{client};
    for (bool first = true; !portal.finished; first = false) {
        if (max_rows != 0 && portal.rows == max_rows) {
            portal.deadline_ms = 0;
            return Streamed::to_limit;
        }
        if (!first && !client.may_continue()) {
            client.in_query = true;
            return Streamed::paused;
        }
        const sql::Cursor::Step step = portal.cursor.next(host, client.replies());
        portal.rows += static_cast<std::uint64_t>(step == sql::Cursor::Step::row);
        portal.finished = step == sql::Cursor::Step::done;
        if (step == sql::Cursor::Step::working) [[unlikely]] {
            check_statement_timeout(client, portal);
        }
    }
    return Streamed::all;
}

void send_notices(Client& client, const sql::Script& script) {
    for (const Error& notice : script.notices()) {
        client.notice(sql::Severity::notice, notice);
    }
}

void parse_script(Client& client, sql::Script& script, std::string_view text) {
    try {
        script.parse(text, client.parse_limits());
    } catch (const Error&) {
        send_notices(client, script);
        throw;
    }
    send_notices(client, script);
}

} // namespace notifyd::broker
