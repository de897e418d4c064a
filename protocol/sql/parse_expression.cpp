#include "protocol/sql/errors.hpp"
#include "protocol/sql/parser.hpp"

namespace notifyd::sql {
namespace {

enum Precedence { none = -1, is_null = 1, comparison, concatenation, addition, sign };

} // namespace

Expr* Parser::node(ExprKind kind, const char* where, std::string_view text, Expr* first, Expr* second) {
    if (++expressions_ > limits::expressions) [[unlikely]] {
        exceed_limit("the number of expressions in the statement", limits::expressions);
    }
    Expr* const made = arena_.make(Expr{.kind = kind, .at = where, .text = text});
    for (Expr* const operand : {first, second}) {
        if (operand != nullptr) {
            add_operand(*made, operand);
        }
    }
    return made;
}

Expr* Parser::name_node() {
    const char* const where = token().start;
    return node(ExprKind::name, where, name());
}

/// A chain such as 1+1+1 grows deep without the parser recursing, but whoever walks it will.
void Parser::add_operand(Expr& parent, Expr* operand) {
    if (operand->depth >= limits::depth) [[unlikely]] {
        exceed_depth();
    }
    parent.depth = std::max(parent.depth, static_cast<std::uint16_t>(operand->depth + 1));
    parent.operands.push_back(operand);
}

int Parser::precedence_here() {
    switch (token().code) {
    case ","_w:
    case ")"_w: return none;
    case "is"_w:
    case "isnull"_w:
    case "notnull"_w: return is_null;
    case "="_w:
    case "<>"_w:
    case "<"_w:
    case ">"_w:
    case "<="_w:
    case ">="_w: return comparison;
    case "||"_w: return concatenation;
    case "+"_w:
    case "-"_w: return addition;
    case "=>"_w:
    case ":="_w: throw Foreign{"a named argument"};
    case "["_w: throw Foreign{"a subscript"};
    default:
        if (at(TokenKind::operation) || (has_role(foreign_infix) && peek().kind != TokenKind::end)) {
            foreign();
        }
        return none;
    }
}

Expr* Parser::expression(int least_precedence) {
    if (++depth_ > limits::depth) [[unlikely]] {
        exceed_depth();
    }
    Expr* left = signed_operand();
    for (int previous = none, precedence = 0; (precedence = precedence_here()) >= least_precedence;
         previous = precedence) {
        if (precedence == is_null) {
            left = null_test(left);
            continue;
        }
        if (precedence == comparison && previous == comparison) {
            lexer_.reject();
        }
        const char* const where = token().start;
        const std::string_view symbol = take();
        left = node(ExprKind::operation, where, symbol, left, expression(precedence + 1));
    }
    --depth_;
    return left;
}

Expr* Parser::null_test(Expr* operand) {
    Expr* const test = node(ExprKind::null_test, token().start, {}, operand);
    test->flag = at("notnull"_w);
    if (accept("is"_w)) {
        test->flag = accept("not"_w);
        if (!at(TokenKind::word)) {
            lexer_.reject();
        }
        if (!at("null"_w)) {
            constexpr std::string_view tests =
                "true|false|unknown|distinct|document|json|normalized|nfc|nfd|nfkc|nfkd";
            index_in(tests, token().text) ? throw Foreign{join({"IS ", describe_token()})} : lexer_.reject();
        }
    }
    lexer_.advance();
    return test;
}

Expr* Parser::signed_operand() {
    const char* where = token().start;
    if (at("-"_w) || at("+"_w)) {
        const std::string_view symbol = take();
        Expr* const operand = expression(sign);
        if (symbol == "-" && operand->kind == ExprKind::number && operand->text.size() < 64) {
            // One literal, so that -2147483648 is an integer.
            operand->text =
                operand->text.starts_with('-') ? operand->text.substr(1) : join({"-", operand->text});
            operand->at = where;
            return operand;
        }
        return node(ExprKind::operation, where, symbol, operand);
    }
    Expr* value = primary();
    while (where = token().start, accept("::"_w)) {
        value = node(ExprKind::cast, where, {}, value, type());
    }
    return value;
}

Expr* Parser::primary() {
    switch (token().kind) {
    case TokenKind::string: return literal(ExprKind::string);
    case TokenKind::number: return literal(ExprKind::number);
    case TokenKind::parameter: return literal(ExprKind::parameter);
    case TokenKind::bits: foreign();
    case TokenKind::operation:
        if (index_in("*|/|%|^|<|>|=|<=|>=|<>|=>", token().text)) {
            lexer_.reject();
        }
        foreign(); // Any other operator may be a prefix one.
    default: break;
    }
    if (accept("("_w)) {
        Expr* const inner = expression();
        if (at(","_w)) {
            throw Foreign{"a row constructor"};
        }
        expect(")"_w);
        if (at("."_w)) {
            throw Foreign{"selecting a field"};
        }
        return inner;
    }
    Expr* const special = keyword_expression();
    return special != nullptr ? special : named_expression();
}

/// Null if the token is no such keyword.
Expr* Parser::keyword_expression() {
    const char* const where = token().start;
    switch (token().code) {
    case "null"_w: return literal(ExprKind::null);
    case "true"_w:
    case "false"_w: return literal(ExprKind::boolean);
    case "current_schema"_w:
        if (peek().code == "("_w) {
            return nullptr;
        }
        [[fallthrough]];
    case "current_catalog"_w:
    case "current_role"_w:
    case "current_timestamp"_w:
    case "current_user"_w:
    case "session_user"_w:
    case "user"_w: return node(ExprKind::call, where, name(0));
    case "cast"_w: {
        lexer_.advance();
        expect("("_w);
        Expr* const value = expression();
        expect("as"_w);
        Expr* const cast = node(ExprKind::cast, where, {}, value, type());
        expect(")"_w);
        return cast;
    }
    case "array"_w: {
        Expr* const array = literal(ExprKind::array);
        if (at("("_w)) {
            throw Foreign{"a subquery"};
        }
        expect("["_w);
        if (at("["_w)) {
            throw Foreign{"an array of arrays"};
        }
        if (!at("]"_w)) {
            do {
                add_operand(*array, expression());
            } while (accept(","_w));
        }
        expect("]"_w);
        return array;
    }
    case "select"_w:
    case "with"_w: depth_ > 1 ? throw Foreign{"a subquery"} : lexer_.reject();
    case "all"_w:
    case "any"_w:
    case "some"_w: peek().code == "("_w ? foreign() : lexer_.reject(); break;
    case "case"_w:
    case "current_date"_w:
    case "current_time"_w:
    case "localtime"_w:
    case "localtimestamp"_w:
    case "not"_w:
    case "system_user"_w: foreign();
    default: break;
    }
    return nullptr;
}

/// A column, a call, or a literal after its type.
Expr* Parser::named_expression() {
    const char* const where = token().start;
    const std::uint8_t roles = at(TokenKind::word) ? roles_of(token().code) : 0;
    if (((roles & not_a_function) != 0 && (roles & not_a_column) == 0) || at("double"_w)) {
        const Token second = peek();
        if (second.kind == TokenKind::string || second.code == "precision"_w || second.code == "varying"_w) {
            Expr* const to = type();
            if (!at(TokenKind::string)) {
                lexer_.reject();
            }
            return node(ExprKind::cast, where, {}, literal(ExprKind::string), to);
        }
        if (second.code == "("_w || second.code == "with"_w || second.code == "without"_w) {
            foreign();
        }
    }
    std::string_view first = name((roles & not_a_column) != 0 ? not_a_function : 0);
    if (at("("_w)) {
        return call(where, first);
    }
    if (at(TokenKind::string)) {
        return node(ExprKind::cast, where, {}, literal(ExprKind::string), node(ExprKind::type, where, first));
    }
    if ((roles & not_a_column) != 0) {
        lexer_.reject();
    }
    if (!accept("."_w)) {
        return node(ExprKind::column, where, first);
    }
    if (accept("*"_w)) {
        return node(ExprKind::star, where, {}, node(ExprKind::name, where, first));
    }
    const std::string_view second = name(0);
    if (at("."_w)) {
        throw Foreign{"a name of three parts"};
    }
    return at("("_w) ? call(where, join({first, ".", second}))
                     : node(ExprKind::column, where, second, node(ExprKind::name, where, first));
}

Expr* Parser::call(const char* where, std::string_view function) {
    Expr* const result = node(ExprKind::call, where, function);
    expect("("_w);
    result->flag = accept("*"_w);
    if (!result->flag && !at(")"_w)) {
        do {
            if (at("distinct"_w) || at("variadic"_w)) {
                foreign();
            }
            add_operand(*result, expression());
        } while (accept(","_w));
    }
    if (at("order"_w)) {
        foreign();
    }
    expect(")"_w);
    if (at("over"_w) || at("filter"_w) || at("within"_w)) {
        foreign();
    }
    return result;
}

} // namespace notifyd::sql
