#pragma once

// An expression whose names and types have been resolved.

#include "daemon/sql/types.hpp"
#include "protocol/sql/tree.hpp"

#include <array>

namespace notifyd::sql {

struct Node;

struct Call {
    Context& context;
    const Node& node;
    std::span<const Value> arguments;

    Value operator[](std::size_t index) const { return arguments[index]; }
    Host& host() const { return context.host(); }
    Value text(std::string_view transient) const { return Value::of_text(context.copy(transient)); }
};

using Implementation = Value (*)(const Call&);

struct Node {
    /// The first three are indexes into a Slots.
    enum class Kind : std::uint8_t { parameter, column, count, constant, call };

    Kind kind;
    bool strict = true;      ///< A NULL argument makes the result NULL, without a call.
    std::uint32_t index = 0; ///< Of a slot; or of a call, how many arguments it has.
    const Type* type = nullptr;
    Value constant;
    Implementation run = nullptr;
    List<Node> arguments;
    Node* next = nullptr;
    const char* at = nullptr; ///< In the query string, so valid only while binding.

    void add_argument(Node* argument) {
        arguments.push_back(argument);
        ++index;
    }
};

/// Where the values of parameters, of the source's current row and of the counts are.
using Slots = std::array<const Value*, 3>;

Value evaluate_call(const Node& node, const Slots& slots, Context& context);

inline Value evaluate(const Node& node, const Slots& slots, Context& context) {
    if (node.kind < Node::Kind::constant) {
        return slots[static_cast<std::size_t>(node.kind)][node.index];
    }
    return node.kind == Node::Kind::constant ? node.constant : evaluate_call(node, slots, context);
}

struct Column {
    std::string_view name;
    Node* value;
};

/// A SELECT, ready to run.
struct Program {
    std::span<const Column> columns;
    /// With no source there is one row. Otherwise it yields items: `source_width` for each row, or for
    /// a series the first number, the last and the step.
    Node* source = nullptr;
    std::size_t source_width = 1;
    bool series = false;
    List<Node> counted; ///< The arguments of count(). If there are any, the result is one row.
    std::size_t count_total = 0;
    std::span<const Type* const> parameters;
    bool reads = true; ///< SHOW does not: a transaction's modes can still be set after it.
};

} // namespace notifyd::sql
