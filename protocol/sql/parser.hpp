#pragma once

#include "protocol/sql/lexer.hpp"
#include "protocol/sql/script.hpp"
#include "protocol/sql/tree.hpp"

namespace notifyd::sql {

/// Recursive descent over the subset. Where the next token is one that PostgreSQL's grammar would take
/// and ours does not, the statement is *foreign*: it is skipped, and refused only when its turn comes.
class Parser {
public:
    Parser(std::string_view source, const ParseLimits& limits, Arena& arena, std::vector<Error>& notices)
        : lexer_{source, arena}, limits_{limits}, arena_{arena}, notices_{notices} {}

    void script(std::vector<Statement>& statements);

private:
    struct Foreign {
        std::string_view what;
    };

    const Token& token() const { return lexer_.token(); }
    bool at(Code code) const { return token().code == code; }
    bool at(TokenKind kind) const { return token().kind == kind; }
    bool at_end() const { return at(TokenKind::end) || at(";"_w); }
    bool has_role(int roles) const { return at(TokenKind::word) && (roles_of(token().code) & roles) != 0; }
    bool at_name(int barred_roles = not_a_column) const {
        return at(TokenKind::word) ? (roles_of(token().code) & barred_roles) == 0
                                   : at(TokenKind::quoted_name);
    }
    bool accept(Code code) {
        const bool found = at(code);
        if (found) {
            lexer_.advance();
        }
        return found;
    }
    void expect(Code code) {
        if (!accept(code)) {
            lexer_.reject();
        }
    }
    std::string_view take() {
        const std::string_view text = token().text;
        lexer_.advance();
        return text;
    }
    std::string_view string() {
        if (!at(TokenKind::string)) {
            lexer_.reject();
        }
        return take();
    }

    /// A list in parentheses, or nothing.
    template <class Parse>
    List<Expr> optional_list(Parse item) {
        List<Expr> items;
        if (accept("("_w)) {
            do {
                items.push_back(item());
            } while (accept(","_w));
            expect(")"_w);
        }
        return items;
    }
    /// If `parse` meets something foreign, goes back to where it began and says what that was.
    template <class Parse>
    std::optional<std::string_view> attempt(Parse parse) {
        const Lexer before = lexer_;
        try {
            parse();
            return std::nullopt;
        } catch (const Foreign& obstacle) {
            count_foreign(obstacle.what);
            lexer_ = before;
            depth_ = 0;
            return obstacle.what;
        }
    }

    // parser.cpp
    Token peek() const;
    std::string_view name(int barred_roles = not_a_column, std::size_t max_bytes = limits::identifier_bytes);
    std::string_view channel() { return name(not_a_column, limits_.max_channel_bytes); }
    [[gnu::noinline]] std::string_view cut(std::string_view identifier, std::size_t max_bytes);
    std::string_view join(std::initializer_list<std::string_view> parts);
    void statement(Statement& into);
    [[gnu::noinline]] Statement rarer_statement();
    void skip_noise_word();
    Statement transaction_end(StatementKind kind, std::string_view tag);
    std::string_view savepoint_name();
    Statement prepare();
    Statement execute();
    Statement deallocate();
    Statement discard();

    // foreign.cpp
    Statement foreign_statement_here(std::string_view what);
    std::string_view describe_token();
    [[noreturn]] void foreign() { throw Foreign{describe_token()}; }
    const char* skip_statement();
    void count_foreign(std::string_view what);
    Query* query();
    Statement do_block();
    bool block_body(std::vector<Statement>& statements);

    // parse_settings.cpp
    Statement begin(std::string_view tag);
    Statement set();
    Statement reset();
    Statement show();
    bool set_phrase(Assignments& into);
    void transaction_modes(Assignments& into, std::string_view prefix);
    std::string_view isolation_level();
    std::string_view setting_name();
    std::string_view setting_phrase();
    Expr* setting_value();
    Expr* time_zone();
    Assignment& assign(Assignments& into, std::string_view setting, Expr* value = nullptr);

    // parse_select.cpp
    void select(Query& into);
    Expr* column();
    const From* from();
    Expr* type();
    std::string_view sql_type_name();

    // parse_expression.cpp
    Expr* node(ExprKind kind, const char* where, std::string_view text = {}, Expr* first = nullptr,
               Expr* second = nullptr);
    Expr* literal(ExprKind kind) {
        const char* const where = token().start;
        return node(kind, where, take());
    }
    Expr* name_node();
    void add_operand(Expr& parent, Expr* operand);
    Expr* expression(int least_precedence = 0);
    int precedence_here();
    Expr* null_test(Expr* operand);
    Expr* signed_operand();
    Expr* primary();
    Expr* keyword_expression();
    Expr* named_expression();
    Expr* call(const char* where, std::string_view function);

    Lexer lexer_;
    const ParseLimits& limits_;
    Arena& arena_;
    std::vector<Error>& notices_;
    std::size_t depth_ = 0;
    std::size_t expressions_ = 0;
    std::size_t foreign_queries_ = 0;
};

} // namespace notifyd::sql
