#include "daemon/sql/binder.hpp"
#include "daemon/sql/numbers.hpp"
#include "protocol/sql/characters.hpp"

#include <charconv>

namespace notifyd::sql {
namespace {

/// PostgreSQL has these, so naming one is out of scope and not a mistake.
constexpr std::string_view foreign_types =
    "bit|box|bpchar|bytea|char|cidr|circle|date|daterange|float4|inet|int4range|int8range|interval|jsonb|"
    "jsonpath|"
    "line|lseg|macaddr|money|numrange|oid|path|pg_lsn|point|polygon|record|regclass|regproc|regprocedure|"
    "regtype|time|timestamp|"
    "timetz|tsquery|tsrange|tstzrange|tsvector|uuid|varbit|xid|xid8|xml";

bool is_textual(const Type& candidate) {
    return candidate.category == Category::string || candidate.category == Category::unknown;
}

/// The type that two values are compared, added or listed as; null if there is none.
const Type* common_type(const Type& a, const Type& b) {
    if (&a == &b || &b == &type::unknown) {
        return &a;
    }
    if (&a == &type::unknown || (a.category == Category::number && b.rank > a.rank)) {
        return &b;
    }
    return can_convert(b, a, Coercion::implicit) ? &a : nullptr;
}

} // namespace

Node* Binder::constant(const Type& type, Value value, const char* where) {
    return arena_.make(Node{.kind = Node::Kind::constant, .type = &type, .constant = value, .at = where});
}

Node* Binder::slot(Node::Kind kind, std::size_t index, const Type& type, const char* where) {
    return arena_.make(
        Node{.kind = kind, .index = static_cast<std::uint32_t>(index), .type = &type, .at = where});
}

Node* Binder::call(Implementation run, const Type& type, const char* where,
                   std::initializer_list<Node*> arguments) {
    Node* const node = arena_.make(Node{.kind = Node::Kind::call, .type = &type, .run = run, .at = where});
    for (Node* const argument : arguments) {
        node->add_argument(argument);
    }
    return node;
}

Node* Binder::expression(const Expr& expr) {
    switch (expr.kind) {
    case ExprKind::null: return constant(type::unknown, {}, expr.at);
    case ExprKind::boolean: return constant(type::boolean, Value::of_bool(*parse_bool(expr.text)), expr.at);
    case ExprKind::string: return constant(type::unknown, Value::of_text(context_.copy(expr.text)), expr.at);
    case ExprKind::number:
        return coerce(constant(type::unknown, Value::of_text(expr.text), expr.at),
                      type_of_literal(expr.text));
    case ExprKind::parameter: {
        std::size_t number = SIZE_MAX;
        std::from_chars(expr.text.begin(), expr.text.end(), number);
        return parameter(number, expr.at);
    }
    case ExprKind::column: return column(expr);
    case ExprKind::label: return expression(expr.operands.front());
    case ExprKind::cast: return cast(expr);
    case ExprKind::array: return array(expr, nullptr);
    case ExprKind::call: return function(expr);
    case ExprKind::operation: return expr.operands.size() == 1 ? unary(expr) : binary(expr);
    case ExprKind::null_test: {
        Node* const operand = expression(expr.operands.front());
        Node* const test = call(expr.flag ? is_not_null : is_null, type::boolean, operand->at, {operand});
        test->strict = false;
        return test;
    }
    default: fail(unsupported("a whole row as one value"), expr.at);
    }
}

Node* Binder::parameter(std::size_t number, const char* where) {
    if (!allow_parameters_ || number == 0 || number > limits::parameters) {
        fail(problem(state::undefined_parameter, "there is no parameter ${}", number), where);
    }
    parameters_.resize(std::max(parameters_.size(), number), &type::unknown);
    Node* const use = slot(Node::Kind::parameter, number - 1, *parameters_[number - 1], where);
    parameter_uses_.push_back(use);
    return use;
}

void Binder::settle_parameter(Node& reference, const Type& to) {
    const Type*& settled = parameters_[reference.index];
    if (settled != &type::unknown && settled != &to) {
        fail(problem(state::ambiguous_parameter, "inconsistent types deduced for parameter ${}",
                     reference.index + 1)
                 .detail(fmt::format("{} versus {}", settled->display, to.display)),
             reference.at);
    }
    reference.type = settled = &to;
}

/// The caller has checked that the conversion exists.
Node* Binder::coerce(Node* value, const Type& to) {
    const Type& from = *value->type;
    if (&from == &to) {
        return value;
    }
    if (&from != &type::unknown) {
        // Text and varchar are the same bytes. A parameter's own type stays as it was declared.
        const bool same_bytes = from.codec == &codec::text && to.codec == &codec::text;
        if (!same_bytes) {
            return call(convert, to, value->at, {value});
        }
        value = arena_.make(*value);
    } else if (value->kind == Node::Kind::parameter) {
        settle_parameter(*value, to);
    } else if (!value->constant.null()) {
        try {
            value->constant = to.input(value->constant.text(), context_);
        } catch (Error& error) {
            fail(Problem{std::move(error)}, value->at);
        }
    }
    value->type = &to;
    return value;
}

std::string_view Binder::without_schema(const Expr& name) const {
    constexpr std::string_view catalog = "pg_catalog.";
    return name.text.substr(name.text.starts_with(catalog) ? catalog.size() : 0);
}

const Type& Binder::named_type(const Expr& name) const {
    const std::string_view plain = without_schema(name);
    const Type* const found = plain == type::unknown.name ? &type::unknown : find_type(plain);
    const Type* const result = found != nullptr && name.flag ? array_of(*found) : found;
    const std::string_view brackets = name.flag ? "[]" : "";
    if (index_in(foreign_types, plain) || (found != nullptr && result == nullptr)) {
        fail(unsupported(fmt::format("type {}{}", plain, brackets)), name.at);
    }
    if (result == nullptr) {
        fail(problem(state::undefined_object, "type \"{}{}\" does not exist", name.text, brackets), name.at);
    }
    return *result;
}

Node* Binder::cast(const Expr& expr) {
    const Type& to = named_type(expr.operands.back());
    const Expr& operand = expr.operands.front();
    Node* const value = operand.kind == ExprKind::array ? array(operand, to.element) : expression(operand);
    if (!can_convert(*value->type, to, Coercion::cast)) {
        fail(problem(state::cannot_coerce, "cannot cast type {} to {}", value->type->display, to.display),
             expr.at);
    }
    return coerce(value, to);
}

/// `wanted` is the type of its elements, if a cast around it says.
Node* Binder::array(const Expr& expr, const Type* wanted) {
    if (expr.operands.empty() && wanted == nullptr) {
        fail(problem(state::indeterminate_datatype, "cannot determine type of empty array")
                 .hint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."),
             expr.at);
    }
    std::vector<Node*> items;
    const Type* element = wanted != nullptr ? wanted : &type::unknown;
    for (const Expr& operand : expr.operands) {
        const Node& item = *items.emplace_back(expression(operand));
        if (wanted != nullptr && !can_convert(*item.type, *wanted, Coercion::cast)) {
            fail(problem(state::cannot_coerce, "cannot cast type {} to {}", item.type->display,
                         wanted->display),
                 item.at);
        }
        const Type* const common = wanted != nullptr ? wanted : common_type(*element, *item.type);
        if (common == nullptr) {
            fail(problem(state::datatype_mismatch, "ARRAY types {} and {} cannot be matched",
                         element->display, item.type->display),
                 item.at);
        }
        element = common;
    }
    element = element == &type::unknown ? &type::text : element;
    if (array_of(*element) == nullptr) {
        fail(unsupported(fmt::format("an array of {}", element->display)), expr.at);
    }
    Node* const result = call(collect, *array_of(*element), expr.at);
    result->strict = false;
    for (Node* const item : items) {
        result->add_argument(coerce(item, *element));
    }
    return result;
}

void Binder::no_operator(const Expr& expr, const Type* left, const Type& right) const {
    const std::string signature = fmt::format("{}{}{} {}", left != nullptr ? left->display : "",
                                              left != nullptr ? " " : "", expr.text, right.display);
    if (&right == &type::unknown && (left == nullptr || left == &right)) {
        fail(
            problem(state::ambiguous_function, "operator is not unique: {}", signature)
                .hint(
                    "Could not choose a best candidate operator. You might need to add explicit type casts."),
            expr.at);
    }
    fail(problem(state::undefined_function, "operator does not exist: {}", signature)
             .hint(left != nullptr ? "No operator matches the given name and argument types. You might need "
                                     "to add explicit type casts."
                                   : "No operator matches the given name and argument type. You might need "
                                     "to add an explicit type cast."),
         expr.at);
}

Node* Binder::unary(const Expr& expr) {
    Node* const operand = expression(expr.operands.front());
    if (expr.text == "+" && operand->type == &type::unknown) {
        return coerce(operand, type::float8);
    }
    if (operand->type->category != Category::number) {
        no_operator(expr, nullptr, *operand->type);
    }
    return expr.text == "+" ? operand : call(negate, *operand->type, expr.at, {operand});
}

Node* Binder::binary(const Expr& expr) {
    Node* const left = expression(expr.operands.front());
    Node* const right = expression(expr.operands.back());
    if (expr.text == "||") {
        return concatenation(expr, left, right);
    }
    const Type* common = common_type(*left->type, *right->type);
    const Implementation comparison = find_comparison(expr.text);
    if (comparison != nullptr && common != nullptr && is_textual(*common)) {
        const bool one_is_open = left->type == &type::unknown || right->type == &type::unknown;
        common = common == &type::name && one_is_open ? common : &type::text;
    }
    const bool foreign = comparison != nullptr ? common != nullptr && common->category == Category::array
                                               : common == &type::numeric || common == &type::timestamptz;
    if (foreign) {
        fail(unsupported(fmt::format("operator {} on type {}", expr.text, common->display)), expr.at);
    }
    if (common == nullptr ||
        (comparison != nullptr ? common->codec->compare == nullptr : common->category != Category::number)) {
        no_operator(expr, left->type, *right->type);
    }
    const Implementation run = comparison != nullptr ? comparison : expr.text == "+" ? add : subtract;
    return call(run, comparison != nullptr ? type::boolean : *common, left->at,
                {coerce(left, *common), coerce(right, *common)});
}

/// A chain becomes one call, so that its time is linear.
Node* Binder::concatenation(const Expr& expr, Node* left, Node* right) {
    if (left->type->category == Category::array || right->type->category == Category::array) {
        fail(unsupported("operator || on an array"), expr.at);
    }
    if (!is_textual(*left->type) && !is_textual(*right->type)) {
        no_operator(expr, left->type, *right->type);
    }
    Node* const chain =
        left->run == concatenate ? left : call(concatenate, type::text, left->at, {coerce(left, type::text)});
    chain->type = &type::text;
    chain->add_argument(coerce(right, type::text));
    return chain;
}

} // namespace notifyd::sql
