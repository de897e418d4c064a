#pragma once

#include "daemon/sql/functions.hpp"
#include "daemon/sql/operators.hpp"
#include "protocol/sql/errors.hpp"

#include <vector>

namespace notifyd::sql {

/// Resolves the names and types in one statement, by PostgreSQL's rules. What it returns is in the
/// arena, and does not refer to the query string.
class Binder {
public:
    Binder(std::string_view source, Arena& arena, bool allow_parameters)
        : source_{source}, arena_{arena}, context_{arena, nullptr}, allow_parameters_{allow_parameters} {}

    void declare(Oid parameter_type);
    void declare(const Expr& parameter_type);
    Program bind(const Query& query);
    /// The value of EXECUTE for the parameter $`number`.
    const Node& bind_argument(const Expr& value, const Type& wanted, std::size_t number);

private:
    enum class Place { columns, from, count, row_source, execute };

    /// The function in FROM, as a table.
    struct Table {
        std::string_view name;
        std::vector<std::string_view> columns;
        const Type* type = nullptr;
    };

    [[noreturn]] void fail(Problem& problem, const char* where) const { problem.at(source_, where).raise(); }
    [[noreturn]] void fail(Problem&& problem, const char* where) const { fail(problem, where); }
    Node* constant(const Type& type, Value value, const char* where);
    Node* slot(Node::Kind kind, std::size_t index, const Type& type, const char* where);
    Node* call(Implementation run, const Type& type, const char* where,
               std::initializer_list<Node*> arguments = {});

    // bind_query.cpp
    void bind_select(const Query& query);
    void bind_from(const From& from);
    void bind_show(std::string_view setting);
    void bind_catalog(const Query& query);
    void check_table(const Expr& reference) const;
    Node* table_column(std::size_t index, const char* where);
    Node* column(const Expr& reference);
    void finish_parameters();

    // bind_expression.cpp
    Node* expression(const Expr& expr);
    Node* parameter(std::size_t number, const char* where);
    Node* cast(const Expr& expr);
    Node* array(const Expr& expr, const Type* wanted);
    Node* unary(const Expr& expr);
    Node* binary(const Expr& expr);
    Node* concatenation(const Expr& expr, Node* left, Node* right);
    [[noreturn]] void no_operator(const Expr& expr, const Type* left, const Type& right) const;
    const Type& named_type(const Expr& name) const;
    std::string_view without_schema(const Expr& name) const;
    Node* coerce(Node* value, const Type& to);
    void settle_parameter(Node& reference, const Type& to);

    // bind_call.cpp
    struct Resolved {
        const Function& function;
        Node* node;
    };
    Node* function(const Expr& expr);
    Node* count(const Expr& expr);
    Resolved resolve(const Expr& expr, Place place_of_arguments);
    const Function& choose(const Expr& expr, std::span<Node* const> arguments) const;

    std::string_view source_;
    Arena& arena_;
    Context context_;
    bool allow_parameters_;
    Program program_;
    Place place_ = Place::columns;
    Table table_;
    const Node* ungrouped_ = nullptr; ///< The first use of a column outside count().
    std::vector<const Type*> parameters_;
    std::vector<const Node*> parameter_uses_;
};

} // namespace notifyd::sql
