#include "daemon/sql/binder.hpp"
#include "daemon/sql/catalog.hpp"
#include "daemon/sql/setting_table.hpp"
#include "protocol/sql/characters.hpp"

namespace notifyd::sql {
namespace {

std::string_view last_part(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}

/// A cast names a column after its type only if nothing inside it has a name.
std::string_view column_name(const Expr& expr) {
    const Expr* inner = &expr;
    while (inner->kind == ExprKind::cast) {
        inner = &inner->operands.front();
    }
    switch (inner->kind) {
    case ExprKind::label:
    case ExprKind::column: return inner->text;
    case ExprKind::call: return last_part(inner->text);
    case ExprKind::array: return "array";
    default: return inner == &expr ? "?column?" : last_part(expr.operands.back().text);
    }
}

} // namespace

void Binder::declare(Oid parameter_type) {
    const bool unspecified = parameter_type == 0 || parameter_type == type::unknown.oid;
    const Type* const declared = unspecified ? &type::unknown : find_type(parameter_type);
    if (declared == nullptr) {
        unsupported(
            fmt::format("the type of parameter ${}, with OID {},", parameters_.size() + 1, parameter_type))
            .raise();
    }
    parameters_.push_back(declared);
}

void Binder::declare(const Expr& parameter_type) {
    if (parameters_.size() == limits::parameters) {
        exceed_limit("the number of parameters", limits::parameters);
    }
    parameters_.push_back(&named_type(parameter_type));
}

Program Binder::bind(const Query& query) {
    switch (query.form) {
    case Query::Form::select: bind_select(query); break;
    case Query::Form::show: bind_show(query.text); break;
    case Query::Form::foreign: bind_catalog(query); break;
    }
    finish_parameters();
    return program_;
}

const Node& Binder::bind_argument(const Expr& value, const Type& wanted, std::size_t number) {
    place_ = Place::execute;
    Node* const given = expression(value);
    if (!can_convert(*given->type, wanted, Coercion::assignment)) {
        fail(problem(state::datatype_mismatch,
                     "parameter ${} of type {} cannot be coerced to the expected type {}", number,
                     given->type->display, wanted.display)
                 .hint("You will need to rewrite or cast the expression."),
             given->at);
    }
    return *coerce(given, wanted);
}

void Binder::bind_select(const Query& query) {
    if (query.from != nullptr) {
        bind_from(*query.from);
    }
    std::vector<Column> columns;
    for (const Expr& expr : query.columns) {
        if (expr.kind == ExprKind::star) {
            check_table(expr);
            if (table_.columns.empty()) {
                fail(problem(state::syntax_error, "SELECT * with no tables specified is not valid"), expr.at);
            }
            for (std::size_t index = 0; index < table_.columns.size(); ++index) {
                columns.push_back({arena_.copy(table_.columns[index]), table_column(index, expr.at)});
            }
        } else {
            columns.push_back({arena_.copy(column_name(expr)), expression(expr)});
        }
        if (columns.size() > limits::columns) {
            problem(state::too_many_columns, "target lists can have at most {} entries", limits::columns)
                .raise();
        }
    }
    for (Column& each : columns) {
        each.value = each.value->type == &type::unknown ? coerce(each.value, type::text) : each.value;
    }
    if (program_.count_total > 0 && ungrouped_ != nullptr) {
        fail(table_.columns.empty() ? unsupported("count() beside a set-returning function")
                                    : problem(state::grouping_error,
                                              "column \"{}.{}\" must appear in the GROUP BY clause or be "
                                              "used in an aggregate function",
                                              table_.name, table_.columns[ungrouped_->index]),
             ungrouped_->at);
    }
    program_.columns = arena_.copy<Column>(columns);
}

void Binder::bind_from(const From& from) {
    place_ = Place::from;
    if (without_schema(*from.call) == "count") {
        count(*from.call);
    }
    const auto [chosen, node] = resolve(*from.call, Place::from);
    place_ = Place::columns;
    program_.source = chosen.has(Function::yields_rows) ? node : call(collect, *node->type, node->at, {node});
    program_.source->strict = chosen.has(Function::yields_rows);
    program_.series = chosen.has(Function::yields_series);

    table_ = {.name = from.alias.empty() ? chosen.name : from.alias, .type = node->type};
    for (std::string_view names = chosen.columns; !names.empty();) {
        table_.columns.push_back(take_until(names, '|'));
    }
    if (table_.columns.empty()) {
        table_.columns.push_back(table_.name);
    }
    program_.source_width = table_.columns.size();
    if (from.column_aliases.size() > table_.columns.size()) {
        problem(state::invalid_column_reference,
                "table \"{}\" has {} columns available but {} columns specified", table_.name,
                table_.columns.size(), from.column_aliases.size())
            .raise();
    }
    auto renamed = table_.columns.begin();
    for (const Expr& alias : from.column_aliases) {
        *renamed++ = alias.text;
    }
}

void Binder::bind_show(std::string_view setting) {
    const std::string_view name = arena_.copy(canonical_setting_name(setting));
    Node* const value = call(find_functions("current_setting").front().run, type::text, nullptr,
                             {constant(type::text, Value::of_text(name), nullptr)});
    program_.columns = {arena_.make(Column{name, value}), 1};
    program_.reads = false;
}

void Binder::bind_catalog(const Query& query) {
    const std::optional<CatalogAnswer> answer = answer_catalog_query(query, context_);
    if (!answer) {
        unsupported(query.columns.front().text).raise();
    }
    std::vector<Column> columns;
    for (const auto& [name, column_type] : answer->columns) {
        columns.push_back({name, slot(Node::Kind::column, columns.size(), *column_type, nullptr)});
    }
    program_.columns = arena_.copy<Column>(columns);
    program_.source_width = columns.size();
    program_.source = constant(type::unknown, answer->rows, nullptr);
    if (answer->parameter != nullptr) {
        Node* const given = parameter(1, query.text.begin());
        if (!can_convert(*given->type, *answer->parameter, Coercion::implicit)) {
            unsupported(query.columns.front().text).raise();
        }
        Node* const width = constant(type::int4, Value::of_integer(std::ssize(columns)), nullptr);
        program_.source = call(select_catalog_row, type::unknown, nullptr,
                               {program_.source, width, coerce(given, *answer->parameter)});
    }
}

void Binder::check_table(const Expr& reference) const {
    if (!reference.operands.empty() && reference.operands.front().text != table_.name) {
        fail(problem(state::undefined_table, "missing FROM-clause entry for table \"{}\"",
                     reference.operands.front().text),
             reference.at);
    }
}

Node* Binder::table_column(std::size_t index, const char* where) {
    Node* const value = slot(Node::Kind::column, index, *table_.type, where);
    if (place_ != Place::count && ungrouped_ == nullptr) {
        ungrouped_ = value;
    }
    return value;
}

Node* Binder::column(const Expr& reference) {
    check_table(reference);
    const auto& names = table_.columns;
    if (std::ranges::count(names, reference.text) > 1) {
        fail(problem(state::ambiguous_column, "column reference \"{}\" is ambiguous", reference.text),
             reference.at);
    }
    if (const auto found = std::ranges::find(names, reference.text); found != names.end()) {
        return table_column(static_cast<std::size_t>(found - names.begin()), reference.at);
    }
    if (!reference.operands.empty()) {
        fail(problem(state::undefined_column, "column {}.{} does not exist", table_.name, reference.text),
             reference.at);
    }
    if (reference.text != table_.name) {
        fail(problem(state::undefined_column, "column \"{}\" does not exist", reference.text), reference.at);
    }
    if (names.size() > 1) {
        fail(unsupported("a whole row as one value"), reference.at);
    }
    return table_column(0, reference.at);
}

void Binder::finish_parameters() {
    constexpr std::string_view complaint = "could not determine data type of parameter $";
    for (const Node* use : parameter_uses_) {
        if (use->type != parameters_[use->index]) {
            fail(problem(state::ambiguous_parameter, "{}{}", complaint, use->index + 1), use->at);
        }
    }
    if (const auto open = std::ranges::find(parameters_, &type::unknown); open != parameters_.end()) {
        problem(state::indeterminate_datatype, "{}{}", complaint, open - parameters_.begin() + 1).raise();
    }
    program_.parameters = arena_.copy<const Type*>(parameters_);
}

} // namespace notifyd::sql
