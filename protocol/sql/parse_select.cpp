// SELECT's clauses, and the names of types.

#include "protocol/sql/errors.hpp"
#include "protocol/sql/parser.hpp"

namespace notifyd::sql {

void Parser::select(Query& into) {
    bool parenthesised = false;
    while (accept("("_w)) {
        parenthesised = true;
    }
    if (at("with"_w) || at("values"_w) || at("table"_w)) {
        foreign();
    }
    if (parenthesised && at("select"_w)) {
        throw Foreign{"a SELECT in parentheses"};
    }
    expect("select"_w);
    if (at("distinct"_w)) {
        foreign();
    }
    accept("all"_w);
    if (!at_end() && !at("from"_w) && !has_role(foreign_clause)) {
        do {
            into.columns.push_back(column());
        } while (accept(","_w));
    }
    if (accept("from"_w)) {
        into.from = from();
    }
    if (has_role(foreign_clause)) {
        foreign();
    }
}

Expr* Parser::column() {
    if (at("*"_w)) {
        return literal(ExprKind::star);
    }
    Expr* const value = expression();
    if (accept("as"_w)) {
        return node(ExprKind::label, value->at, name(0), value);
    }
    return at_name(needs_as) ? node(ExprKind::label, value->at, name(0), value) : value;
}

const From* Parser::from() {
    if (at("("_w) || at("lateral"_w) || at("only"_w) || (at("rows"_w) && peek().code == "from"_w)) {
        throw Foreign{"a subquery or a join"};
    }
    Expr* source = keyword_expression();
    if (source == nullptr) {
        source = named_expression();
    }
    if (source->kind != ExprKind::call) {
        throw Foreign{"reading from a table"};
    }
    auto* const result = arena_.make(From{.call = source});
    if (accept("as"_w) || at_name()) {
        result->alias = name();
        result->column_aliases = optional_list([&] { return name_node(); });
    }
    switch (token().code) {
    case "with"_w: throw Foreign{"WITH ORDINALITY"};
    case ","_w:
    case "cross"_w:
    case "full"_w:
    case "inner"_w:
    case "join"_w:
    case "left"_w:
    case "natural"_w:
    case "right"_w: throw Foreign{"a join"};
    default: return result;
    }
}

/// The catalog's name for a type that SQL spells with keywords, or nothing.
std::string_view Parser::sql_type_name() {
    struct Spelling {
        Code first, second;
        std::string_view type;
    };
    static constexpr std::array<Spelling, 13> spellings{{
        {"int"_w, 0, "int4"},
        {"integer"_w, 0, "int4"},
        {"smallint"_w, 0, "int2"},
        {"bigint"_w, 0, "int8"},
        {"boolean"_w, 0, "bool"},
        {"float"_w, 0, "float8"},
        {"double"_w, "precision"_w, "float8"},
        {"varchar"_w, 0, "varchar"},
        {"character"_w, "varying"_w, "varchar"},
        {"char"_w, "varying"_w, "varchar"},
        {"numeric"_w, 0, "numeric"},
        {"decimal"_w, 0, "numeric"},
        {"dec"_w, 0, "numeric"},
    }};
    for (const Spelling& spelling : spellings) {
        if (at(spelling.first) && (spelling.second == 0 || peek().code == spelling.second)) {
            lexer_.advance();
            if (spelling.second != 0) {
                lexer_.advance();
            }
            return spelling.type;
        }
    }
    return {};
}

Expr* Parser::type() {
    Expr* const result = node(ExprKind::type, token().start);
    result->text = sql_type_name();
    if (result->text.empty()) {
        if (has_role(not_a_function) && !has_role(not_a_column)) {
            throw Foreign{join({"type ", name(0)})};
        }
        result->text = name(not_a_function);
        if (accept("."_w)) {
            result->text = join({result->text, ".", name(0)});
        }
    }
    if (at("("_w)) {
        throw Foreign{"a type modifier"};
    }
    result->flag = accept("array"_w);
    while (accept("["_w)) {
        if (at(TokenKind::number)) {
            lexer_.advance();
        }
        expect("]"_w);
        result->flag = true;
    }
    return result;
}

} // namespace notifyd::sql
