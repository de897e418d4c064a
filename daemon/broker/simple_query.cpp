#include "daemon/broker/simple_query.hpp"

#include "daemon/broker/execute.hpp"
#include "daemon/broker/transaction_control.hpp"

namespace notifyd::broker {
namespace {

using sql::StatementKind;
using Stage = QueryProgress::Stage;

std::string_view read_text(const Client& client, std::string_view body, Buffer& converted) {
    // Plain ASCII has no zero byte either, so one pass checks both the framing and the encoding.
    if (const std::string_view text = body.substr(0, body.size() - 1);
        body.ends_with('\0') && sql::is_plain_ascii(text)) {
        return text;
    }
    pg::FieldReader fields{body};
    const std::string_view text = fields.string();
    fields.expect_end();
    return client.settings.encoding().to_utf8(text, converted);
}

void parse(Client& client, QueryProgress& query, std::string_view body) {
    if (client.statements) {
        client.statements->drop_unnamed();
    }
    query.text.clear();
    parse_script(client, query.script, read_text(client, body, query.text));
    query.statement = 0;
    query.stage = Stage::start;
}

/// The script points into the input, which will not stay where it is.
void keep_text(Client& client, QueryProgress& query, std::string_view body) {
    if (query.text.empty()) {
        query.text.append(body);
        query.script.parse({query.text.data(), body.size() - 1}, client.parse_limits());
    }
}

/// Runs a command whole, or opens a query.
bool start(Client& client, QueryProgress& query, const sql::Statement& statement) {
    enter(client, &statement);
    if (client.state == TransactionState::implicit && query.script.statements().size() > 1) {
        client.state = TransactionState::implicit_block;
    }
    Portal& portal = client.transaction().portals.create("");

    if (statement.kind != StatementKind::query && statement.kind != StatementKind::execute) {
        return run_command(client, statement, query.tag);
    }
    portal.result_formats.clear();
    bind_portal(client, portal, statement,
                statement.kind == StatementKind::query ? sql::Plan::make(statement, {}, false) : nullptr, {});
    const std::shared_ptr<const Prepared> source = std::move(portal.source); // No Execute may find it.
    if (!portal.plan) {
        return run_command(client, *portal.statement, query.tag);
    }
    query.tag = portal.statement->tag;
    portal.plan->describe({}, client.settings.encoding(), client.replies());
    query.stage = Stage::rows;
    return true;
}

bool run_statement(Client& client, QueryProgress& query, const sql::Statement& statement, bool last) {
    Portal& portal = client.transaction().portals.unnamed();
    if (query.stage == Stage::start && !start(client, query, statement)) {
        return false;
    }
    if (query.stage == Stage::rows && stream_rows(client, portal, 0) == Streamed::paused) {
        return false;
    }
    query.stage = Stage::complete;
    // The commit comes first, so that a client never sees success and then an error.
    if (last && !commit_if_implicit(client)) {
        return false;
    }
    write_tag(client, query.tag, portal.rows);
    query.stage = Stage::start;
    return true;
}

bool run_statements(Client& client, QueryProgress& query) {
    const std::span<const sql::Statement> statements = query.script.statements();
    if (statements.empty()) {
        if (!commit_if_implicit(client)) {
            return false;
        }
        pg::write(client.replies(), pg::Bare::empty_query);
        return true;
    }
    while (true) {
        const sql::Statement& statement = statements[query.statement];
        const bool last = query.statement + 1 == statements.size();
        if (!run_statement(client, query, statement, last)) {
            return false;
        }
        if (last) {
            return true;
        }
        ++query.statement;
        if (!client.may_continue()) {
            return false;
        }
    }
}

} // namespace

bool run_simple_query(Client& client, std::string_view body) {
    QueryProgress& query = client.workspace->query;
    if (query.stage == Stage::none) {
        parse(client, query, body);
    }
    if (!run_statements(client, query)) {
        keep_text(client, query, body);
        return false;
    }
    query.stage = Stage::none;
    return true;
}

} // namespace notifyd::broker
