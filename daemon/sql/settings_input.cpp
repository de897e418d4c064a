// How clients ask for settings: in the start-up message, and by SET, RESET and BEGIN.

#include "daemon/sql/setting_table.hpp"
#include "daemon/sql/settings.hpp"
#include "protocol/sql/errors.hpp"
#include "protocol/sql/tree.hpp"
#include "protocol/sql/words.hpp"

namespace notifyd::sql {
namespace {

/// Splits at spaces; a backslash protects the next character.
std::string take_argument(std::string_view& rest) {
    std::string argument;
    while (!rest.empty() && (argument.empty() || !is_space(rest.front()))) {
        const bool escaped = rest.size() > 1 && rest.front() == '\\';
        if (!is_space(rest.front())) {
            argument += rest[escaped ? 1 : 0];
        }
        rest.remove_prefix(escaped ? 2 : 1);
    }
    return argument;
}

std::string quote_identifier(std::string_view name) {
    const auto plain = [](char c) { return (is_letter(c) && !is_upper(c)) || is_digit(c) || c == '_'; };
    if (!name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, plain) &&
        (roles_of(code_of(name)) & (not_a_column | not_a_function)) == 0) {
        return std::string{name};
    }
    std::string quoted = "\"";
    for (const char c : name) {
        quoted.append(c == '"' ? 2 : 1, c);
    }
    return quoted + '"';
}

std::string flatten(const Assignment& assignment) {
    const Definition* const known = find_definition(assignment.name);
    if (assignment.values.size() > 1 && (known == nullptr || !known->has(Definition::list))) {
        problem(state::invalid_parameter_value, "SET {} takes only one argument", assignment.name).raise();
    }
    std::string text;
    for (const Expr& value : assignment.values) {
        text += &value == &assignment.values.front() ? "" : ", ";
        const bool quote =
            known != nullptr && known->has(Definition::quoted) && value.kind == ExprKind::string;
        text += quote ? quote_identifier(value.text) : value.text;
    }
    return text;
}

} // namespace

void Settings::start(std::string_view user, std::span<const StartupParameter> startup_parameters) {
    user_ = user;
    for (const auto& [name, value] : startup_parameters) {
        if (name == "options") { // First, so that the others override it.
            start_with_options(value);
        }
    }
    for (const auto& [name, value] : startup_parameters) {
        if (name != "options") {
            start_with(name, value);
        }
    }
}

void Settings::start_with_options(std::string_view options) {
    for (std::string argument; !(argument = take_argument(options)).empty();) {
        if (!argument.starts_with("-c") && !argument.starts_with("--")) {
            problem(state::syntax_error, "invalid command-line argument for server process: {}", argument)
                .hint("Write each option as -c name=value.")
                .raise();
        }
        std::string assignment = argument == "-c" ? take_argument(options) : argument.substr(2);
        const auto equals = std::ranges::find(assignment, '=');
        if (equals == assignment.end()) {
            problem(state::syntax_error, "{}{} requires a value", argument.starts_with("-c") ? "-c " : "--",
                    assignment)
                .raise();
        }
        std::replace(assignment.begin(), equals, '-', '_');
        start_with({assignment.begin(), equals}, {equals + 1, assignment.end()});
    }
}

void Settings::apply(const Statement& statement, Host& host) {
    if (statement.details == nullptr) {
        return;
    }
    const auto& request = details_of<Assignments>(statement);
    if (!request.needs_block.empty() && !host.in_transaction_block()) {
        host.notice(Severity::warning,
                    {state::no_active_sql_transaction,
                     fmt::format("{} can only be used in transaction blocks", request.needs_block)});
    }
    for (const Assignment& assignment : request.items) {
        if (assignment.name.empty()) {
            reset_all();
        } else if (assignment.values.empty()) {
            set(assignment.name, std::nullopt, request.local);
        } else {
            set(assignment.name, flatten(assignment), request.local);
        }
    }
}

} // namespace notifyd::sql
