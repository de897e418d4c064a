#pragma once

// What a Statement's details are, by its kind. All of it lives in the Script's arena.

#include "protocol/sql/statement.hpp"

#include <cstdint>
#include <iterator>

namespace notifyd::sql {

/// Items linked through their `next`, so that the parser need not know how many are coming.
template <class Item>
class List {
public:
    struct Iterator {
        Item* item;
        Item& operator*() const { return *item; }
        void operator++() { item = item->next; }
        bool operator==(std::default_sentinel_t) const { return item == nullptr; }
    };

    void push_back(Item* item) {
        (last_ != nullptr ? last_->next : first_) = item;
        last_ = item;
    }
    Iterator begin() const { return {first_}; }
    std::default_sentinel_t end() const { return {}; }
    bool empty() const { return first_ == nullptr; }
    Item& front() const { return *first_; }
    Item& back() const { return *last_; }
    std::size_t size() const {
        std::size_t count = 0;
        for (const Item* item = first_; item != nullptr; item = item->next) {
            ++count;
        }
        return count;
    }

private:
    Item* first_ = nullptr;
    Item* last_ = nullptr;
};

enum class ExprKind : std::uint8_t {
    null,
    boolean,   ///< text: "true" or "false"
    number,    ///< text, with its sign
    string,    ///< text
    parameter, ///< text: its number
    column,    ///< text; operand: the table's name, if given
    star,      ///< operand: the table's name, if given
    name,      ///< text
    type,      ///< text: as in pg_type; flag: an array of it
    cast,      ///< operands: a value and a type
    operation, ///< text; one or two operands
    null_test, ///< flag: IS NOT NULL
    call,      ///< text: the name, with its schema if given; operands; flag: (*)
    array,     ///< operands
    label,     ///< text; operand: the column that it names
};

struct Expr {
    ExprKind kind;
    bool flag = false;
    std::uint16_t depth = 0;
    const char* at = nullptr;
    std::string_view text;
    List<Expr> operands;
    Expr* next = nullptr;
};

struct Details {};

struct From {
    const Expr* call;
    std::string_view alias;
    List<Expr> column_aliases;
};

/// For query and prepare.
struct Query : Details {
    enum class Form : std::uint8_t { select, show, foreign };

    Form form;
    std::string_view source; ///< The whole query string, for the positions of errors.
    std::string_view
        text;           ///< show: the setting. foreign: the query, which may be a known one on the catalog.
    List<Expr> columns; ///< foreign: a name, which says what is out of scope.
    const From* from = nullptr;
    List<Expr> parameter_types;
};

/// For execute.
struct Arguments : Details {
    std::string_view source;
    List<Expr> values;
};

struct Assignment {
    std::string_view name; ///< Empty for RESET ALL.
    List<Expr> values;     ///< Strings and numbers; none for DEFAULT.
    Assignment* next = nullptr;
};

/// For set and begin. Transaction modes are assignments to transaction_isolation and its like.
struct Assignments : Details {
    List<Assignment> items;
    bool local = false;
    std::string_view needs_block; ///< The command, if it is pointless outside a transaction block.
};

/// For do_block.
struct Block : Details {
    std::span<const Statement> body;
};

template <class Kind>
const Kind& details_of(const Statement& statement) {
    return static_cast<const Kind&>(*statement.details);
}

} // namespace notifyd::sql
