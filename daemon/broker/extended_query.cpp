#include "daemon/broker/extended_query.hpp"

#include "daemon/broker/execute.hpp"
#include "daemon/broker/transaction_control.hpp"
#include "protocol/sql/errors.hpp"

#include <fmt/format.h>

namespace notifyd::broker {
namespace {

using sql::StatementKind;

template <class... Arguments>
[[noreturn]] void throw_violation(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    throw Error{sqlstate::protocol_violation, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

const sql::Statement* statement_of(const Prepared& prepared) {
    return prepared.statement ? &*prepared.statement : nullptr;
}

/// Returns whether they are the types that the statement had before.
bool read_types(pg::FieldReader& fields, std::vector<sql::Oid>& types) {
    const std::size_t count = fields.u16();
    bool same = count == types.size();
    pg::FieldReader oids{fields.bytes(4 * count)};
    types.resize(count);
    for (sql::Oid& type : types) {
        const sql::Oid declared = oids.u32();
        same &= std::exchange(type, declared) == declared;
    }
    return same;
}

void compile(Client& client, Prepared& prepared, std::string_view text) {
    prepared.statement.reset();
    prepared.plan.reset();
    prepared.text.clear();
    prepared.text.append({text.data(), text.size() + 1});
    parse_script(client, prepared.script, {prepared.text.data(), text.size()});
    const std::span<const sql::Statement> statements = prepared.script.statements();
    if (statements.size() > 1) {
        throw Error{sqlstate::syntax_error, "cannot insert multiple commands into a prepared statement"};
    }
    if (statements.empty()) {
        return;
    }
    const sql::Statement& statement = prepared.statement.emplace(statements.front());
    enter(client, &statement);
    if (statement.kind == StatementKind::unsupported) {
        sql::refuse(statement);
    } else if (statement.kind == StatementKind::query) {
        prepared.plan = sql::Plan::make(statement, prepared.declared_types, true);
    } else if (const auto open = std::ranges::find(prepared.declared_types, 0U);
               open != prepared.declared_types.end()) {
        throw Error{sql::state::indeterminate_datatype,
                    fmt::format("could not determine data type of parameter ${}",
                                open - prepared.declared_types.begin() + 1)};
    }
}

bool is_binary(std::uint16_t format) {
    if (format > 1) {
        throw Error{sqlstate::invalid_parameter_value,
                    fmt::format("unsupported format code: {}", static_cast<std::int16_t>(format))};
    }
    return format == 1;
}

void read_parameters(pg::FieldReader& fields, std::string_view name, std::size_t wanted,
                     std::vector<sql::Parameter>& parameters) {
    const std::size_t format_count = fields.u16();
    pg::FieldReader formats{fields.bytes(2 * format_count)};
    const std::size_t count = fields.u16();
    if (format_count > 1 && format_count != count) {
        throw_violation("bind message has {} parameter formats but {} parameters", format_count, count);
    }
    if (count != wanted) {
        throw_violation("bind message supplies {} parameters, but prepared statement \"{}\" requires {}",
                        count, name, wanted);
    }
    parameters.resize(count);
    bool binary = false;
    for (sql::Parameter& parameter : parameters) {
        binary = formats.rest().empty() ? binary : is_binary(formats.u16());
        const std::uint32_t length = fields.u32();
        const bool null = length == UINT32_MAX;
        parameter = {null ? std::string_view{} : fields.bytes(length), null, binary};
    }
}

/// The plan whose rows a statement returns, if any.
const sql::Plan* result_plan(Client& client, const Prepared& prepared) {
    const bool executes = prepared.statement && prepared.statement->kind == StatementKind::execute;
    return (executes ? *client.prepared().find(prepared.statement->name) : prepared).plan.get();
}

void read_result_formats(pg::FieldReader& fields, const sql::Plan* plan,
                         std::vector<std::uint16_t>& formats) {
    formats.resize(fields.u16());
    for (std::uint16_t& format : formats) {
        format = fields.u16();
    }
    fields.expect_end();
    if (plan == nullptr) {
        return;
    }
    if (formats.size() > 1 && formats.size() != plan->column_count()) {
        throw_violation("bind message has {} result formats but query has {} columns", formats.size(),
                        plan->column_count());
    }
    std::ranges::for_each(formats, is_binary);
}

void describe_rows(Client& client, const sql::Plan* plan, std::span<const std::uint16_t> formats) {
    if (plan == nullptr) {
        pg::write(client.replies(), pg::Bare::no_data);
    } else {
        plan->describe(formats, client.settings.encoding(), client.replies());
    }
}

/// An empty statement is allowed even in a failed block.
void enter_unless_failed(Client& client) {
    if (client.state != TransactionState::failed) {
        enter(client, nullptr);
    }
}

} // namespace

void run_parse(Client& client, std::string_view body) {
    pg::FieldReader fields{body};
    const std::string_view name = fields.string();
    const std::string_view text =
        client.settings.encoding().to_utf8(fields.string(), client.workspace->converted);
    enter_unless_failed(client);

    PreparedStatements& statements = client.prepared();
    PreparedStatements::Pointer prepared =
        name.empty() ? statements.recycle_unnamed() : std::make_shared<Prepared>();
    const bool same_types = read_types(fields, prepared->declared_types);
    fields.expect_end();
    // Many drivers parse the same query anew for every call.
    if (same_types && prepared->plan &&
        prepared->text.view() == std::string_view{text.data(), text.size() + 1}) {
        send_notices(client, prepared->script);
        enter(client, statement_of(*prepared));
    } else {
        compile(client, *prepared, text);
    }
    statements.add(name, std::move(prepared));
    pg::write(client.replies(), pg::Bare::parse_complete);
}

void run_bind(Client& client, std::string_view body) {
    pg::FieldReader fields{body};
    const std::string_view portal_name = fields.string();
    const std::string_view name = fields.string();
    const PreparedStatements::Pointer& prepared = client.prepared().find(name);
    std::vector<sql::Parameter>& parameters = client.workspace->parameters;
    read_parameters(fields, name, prepared->parameter_types().size(), parameters);
    enter(client, statement_of(*prepared));

    Transaction& transaction = client.transaction();
    Portal& portal = transaction.portals.create(portal_name);
    portal.savepoints = transaction.savepoints_made;
    portal.statement = nullptr;
    read_result_formats(fields, result_plan(client, *prepared), portal.result_formats);
    if (prepared->statement) {
        bind_portal(client, portal, *prepared->statement, prepared->plan, parameters);
    }
    if (!portal.source) {
        portal.source = prepared;
    }
    transaction.portals.count(portal);
    pg::write(client.replies(), pg::Bare::bind_complete);
}

void run_describe(Client& client, std::string_view body) {
    pg::FieldReader fields{body};
    const char kind = fields.byte();
    const std::string_view name = fields.string();
    fields.expect_end();
    if (kind != 'S' && kind != 'P') {
        throw_violation("invalid DESCRIBE message subtype {}", static_cast<int>(kind));
    }
    enter_unless_failed(client);
    const Portal* const portal = kind == 'P' ? &client.transaction().portals.find(name) : nullptr;
    const Prepared& prepared = portal != nullptr ? *portal->source : *client.prepared().find(name);
    const sql::Plan* const plan = result_plan(client, prepared);
    if (plan != nullptr) {
        enter(client, nullptr);
    }
    if (portal == nullptr) {
        pg::write_parameter_description(client.replies(), prepared.parameter_types());
    }
    describe_rows(client, plan,
                  portal != nullptr ? portal->result_formats : std::span<const std::uint16_t>{});
}

void run_close(Client& client, std::string_view body) {
    pg::FieldReader fields{body};
    const char kind = fields.byte();
    const std::string_view name = fields.string();
    fields.expect_end();
    if (kind == 'S') {
        client.prepared().remove(name);
    } else if (kind == 'P') {
        client.transaction().portals.remove(name);
    } else {
        throw_violation("invalid CLOSE message subtype {}", static_cast<int>(kind));
    }
    pg::write(client.replies(), pg::Bare::close_complete);
}

bool run_execute(Client& client, std::string_view body) {
    pg::FieldReader fields{body};
    const std::string_view name = fields.string();
    const std::int32_t max_rows = fields.i32();
    fields.expect_end();
    Portal& portal = client.transaction().portals.find(name);
    if (portal.statement == nullptr) {
        pg::write(client.replies(), pg::Bare::empty_query);
        return true;
    }
    enter(client, portal.statement);

    if (portal.plan) {
        const Streamed streamed =
            stream_rows(client, portal, static_cast<std::uint64_t>(std::max(max_rows, 0)));
        client.transaction().portals.count(portal);
        if (streamed == Streamed::paused) {
            return false;
        }
        const std::uint64_t rows = std::exchange(portal.rows, 0);
        if (streamed == Streamed::to_limit) {
            pg::write(client.replies(), pg::Bare::portal_suspended);
        } else {
            write_tag(client, portal.statement->tag, rows);
        }
        return true;
    }

    if (std::exchange(portal.finished, true)) {
        throw Error{sqlstate::object_not_in_prerequisite_state,
                    fmt::format("portal \"{}\" cannot be run", name)};
    }
    const std::shared_ptr<const Prepared> source = portal.source; // The command may close its own portal.
    std::string_view tag;
    if (!run_command(client, *portal.statement, tag)) {
        portal.finished = false;
        return false;
    }
    pg::write_complete(client.replies(), tag);
    return true;
}

} // namespace notifyd::broker
