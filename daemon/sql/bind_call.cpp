#include "daemon/sql/binder.hpp"
#include "protocol/sql/characters.hpp"

namespace notifyd::sql {
namespace {

/// How many arguments need no conversion; negative if the function cannot take them.
int fit(const Function& candidate, std::span<Node* const> arguments) {
    if (candidate.has(Function::takes_anything)) {
        return 0;
    }
    if (candidate.has(Function::takes_array)) {
        return arguments.size() == 1 && arguments[0]->type->category == Category::array ? 0 : -1;
    }
    if (candidate.arity() != arguments.size()) {
        return -1;
    }
    int exact = 0;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
        if (!can_convert(*arguments[index]->type, *candidate.parameters[index], Coercion::implicit)) {
            return -1;
        }
        exact += arguments[index]->type == candidate.parameters[index] ? 1 : 0;
    }
    return exact;
}

std::string signature(std::string_view name, std::span<Node* const> arguments) {
    std::string types;
    for (const Node* argument : arguments) {
        types.append(types.empty() ? "" : ", ").append(argument->type->display);
    }
    return fmt::format("{}({})", name, types);
}

} // namespace

const Function& Binder::choose(const Expr& expr, std::span<Node* const> arguments) const {
    const Function* best = nullptr;
    int best_fit = -1;
    bool tie = false;
    for (const Function& candidate : find_functions(without_schema(expr))) {
        const int candidate_fit = fit(candidate, arguments);
        if (candidate_fit >= std::max(best_fit, 0)) {
            tie = std::exchange(best_fit, candidate_fit) == candidate_fit;
            best = &candidate;
        }
        // PostgreSQL has more than one unnest.
        tie = tie || (candidate.has(Function::takes_array) && arguments.size() == 1 &&
                      arguments[0]->type == &type::unknown);
    }
    if (tie) {
        fail(
            problem(state::ambiguous_function, "function {} is not unique", signature(expr.text, arguments))
                .hint(
                    "Could not choose a best candidate function. You might need to add explicit type casts."),
            expr.at);
    }
    if (best != nullptr) {
        return *best;
    }
    const std::string_view schema = expr.text.substr(0, expr.text.find('.'));
    if (schema != expr.text && !index_in("pg_catalog|public|information_schema", schema)) {
        fail(problem(state::invalid_schema_name, "schema \"{}\" does not exist", schema), expr.at);
    }
    fail(problem(state::undefined_function, "function {} does not exist", signature(expr.text, arguments))
             .hint("No function matches the given name and argument types. You might need to add explicit "
                   "type casts."),
         expr.at);
}

Binder::Resolved Binder::resolve(const Expr& expr, Place place_of_arguments) {
    const Place outer = std::exchange(place_, place_of_arguments);
    const std::span<Node*> arguments = arena_.array<Node*>(expr.operands.size());
    auto next = arguments.begin();
    for (const Expr& operand : expr.operands) {
        *next++ = expression(operand);
    }
    place_ = outer;
    if (arguments.size() > limits::arguments) {
        fail(problem(state::too_many_arguments, "cannot pass more than {} arguments to a function",
                     limits::arguments),
             expr.at);
    }
    const Function& chosen = choose(expr, arguments);
    if (expr.flag) {
        fail(problem(state::wrong_object_type, "{0}(*) specified, but {0} is not an aggregate function",
                     expr.text),
             expr.at);
    }
    Node* const node =
        call(chosen.run, chosen.has(Function::takes_array) ? *arguments[0]->type->element : *chosen.result,
             expr.at);
    node->strict = !chosen.has(Function::takes_null);
    for (Node* const argument : arguments) {
        node->add_argument(chosen.arity() == 0 ? argument
                                               : coerce(argument, *chosen.parameters[node->index]));
    }
    return {chosen, node};
}

Node* Binder::function(const Expr& expr) {
    const std::string_view name = without_schema(expr);
    if (name == "count" && expr.operands.size() <= 1) {
        return count(expr);
    }
    const std::span<const Function> overloads = find_functions(name);
    if (overloads.empty() || !overloads.front().has(Function::yields_rows)) {
        return resolve(expr, place_).node;
    }
    const auto [chosen, node] = resolve(expr, Place::row_source);
    if (chosen.columns.find('|') != std::string_view::npos) {
        fail(unsupported("a whole row as one value").hint(fmt::format("Use SELECT * FROM {}().", name)),
             expr.at);
    }
    if (place_ != Place::columns || program_.source != nullptr) {
        fail(unsupported("a set-returning function in this place")
                 .hint("A query may have one, in FROM or among its columns."),
             expr.at);
    }
    program_.source = node;
    program_.series = chosen.has(Function::yields_series);
    table_.type = node->type;
    return table_column(0, expr.at);
}

Node* Binder::count(const Expr& expr) {
    if (place_ == Place::count) {
        fail(problem(state::grouping_error, "aggregate function calls cannot be nested"), expr.at);
    }
    if (place_ == Place::from || place_ == Place::execute) {
        fail(problem(state::grouping_error, "aggregate functions are not allowed in {}",
                     place_ == Place::from ? "functions in FROM" : "EXECUTE parameters"),
             expr.at);
    }
    if (expr.operands.empty() && !expr.flag) {
        fail(problem(state::wrong_object_type,
                     "count(*) must be used to call a parameterless aggregate function"),
             expr.at);
    }
    const Place outer = std::exchange(place_, Place::count);
    program_.counted.push_back(expr.flag ? constant(type::boolean, Value::of_bool(true), expr.at)
                                         : expression(expr.operands.front()));
    place_ = outer;
    return slot(Node::Kind::count, program_.count_total++, type::int8, expr.at);
}

} // namespace notifyd::sql
