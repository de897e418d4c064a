#include "protocol/sql/parser.hpp"

#include "libcore/base/text.hpp"
#include "protocol/sql/errors.hpp"

namespace notifyd::sql {

using Kind = StatementKind;

// With the lexer inlined, all but its rarer paths, a NOTIFY is parsed with no call but memchr.
[[gnu::flatten]] void Script::parse(std::string_view text, const ParseLimits& limits) {
    arena_.reset();
    statements_.clear();
    notices_.clear();
    Parser{text, limits, arena_, notices_}.script(statements_);
}

void Parser::script(std::vector<Statement>& statements) {
    lexer_.advance();
    while (!at(TokenKind::end)) {
        if (accept(";"_w)) {
            continue;
        }
        if (statements.size() == limits::statements) [[unlikely]] {
            exceed_limit("the number of statements in the query", limits::statements);
        }
        statement(statements.emplace_back());
        if (!at_end()) {
            lexer_.reject();
        }
    }
}

Token Parser::peek() const {
    Lexer ahead = lexer_;
    ahead.advance();
    return ahead.token();
}

std::string_view Parser::name(int barred_roles, std::size_t max_bytes) {
    if (!at_name(barred_roles)) {
        lexer_.reject();
    }
    std::string_view text = token().text;
    if (at(TokenKind::word) && std::ranges::any_of(text, [](char c) { return is_upper(c); })) {
        char* const folded = arena_.allocate(text.size());
        text = {folded, std::ranges::transform(text, folded, to_lower).out};
    }
    if (text.size() > max_bytes) [[unlikely]] {
        text = cut(text, max_bytes);
    }
    lexer_.advance();
    return text;
}

std::string_view Parser::cut(std::string_view identifier, std::size_t max_bytes) {
    if (notices_.size() == limits::notices) {
        exceed_limit("the number of over-long identifiers in the query", limits::notices);
    }
    const std::string_view kept = clip_utf8(identifier, max_bytes);
    notices_.emplace_back(state::name_too_long,
                          fmt::format("identifier \"{}\" will be truncated to \"{}\"", identifier, kept));
    return kept;
}

std::string_view Parser::join(std::initializer_list<std::string_view> parts) {
    std::string joined;
    for (const std::string_view part : parts) {
        joined += part;
    }
    return arena_.copy(joined);
}

/// The statements that a DO block may hold too. They are built in place, being the most frequent.
void Parser::statement(Statement& into) {
    if (accept("notify"_w)) {
        into.kind = Kind::notify;
        into.tag = "NOTIFY";
        into.name = channel();
        into.payload = accept(","_w) ? string() : "";
    } else if (accept("listen"_w)) {
        into = {.kind = Kind::listen, .tag = "LISTEN", .name = channel()};
    } else if (accept("unlisten"_w)) {
        into = accept("*"_w) ? Statement{.kind = Kind::unlisten_all, .tag = "UNLISTEN"}
                             : Statement{.kind = Kind::unlisten, .tag = "UNLISTEN", .name = channel()};
    } else {
        expressions_ = 0;
        into = rarer_statement();
        if (arena_.used() > limits::tree_bytes) {
            exceed_limit("the size in bytes of the parsed query", limits::tree_bytes);
        }
    }
}

Statement Parser::rarer_statement() {
    const Code first = token().code;
    if (first == "select"_w || first == "with"_w || first == "("_w) {
        return {.kind = Kind::query, .tag = "SELECT", .details = query()};
    }
    if (has_role(foreign_statement)) {
        return foreign_statement_here(describe_token());
    }
    const Lexer before = lexer_;
    if (at(TokenKind::word)) {
        lexer_.advance();
    }
    switch (first) {
    case "begin"_w: skip_noise_word(); return begin("BEGIN");
    case "start"_w: expect("transaction"_w); return begin("START TRANSACTION");
    case "commit"_w:
        return at("prepared"_w) ? foreign_statement_here("COMMIT PREPARED")
                                : transaction_end(Kind::commit, "COMMIT");
    case "end"_w: return transaction_end(Kind::commit, "COMMIT");
    case "rollback"_w:
        return at("prepared"_w) ? foreign_statement_here("ROLLBACK PREPARED")
                                : transaction_end(Kind::rollback_to, "ROLLBACK");
    case "abort"_w: return transaction_end(Kind::rollback, "ROLLBACK");
    case "savepoint"_w: return {.kind = Kind::savepoint, .tag = "SAVEPOINT", .name = name()};
    case "release"_w: return {.kind = Kind::release, .tag = "RELEASE", .name = savepoint_name()};
    case "set"_w: return set();
    case "reset"_w: return reset();
    case "show"_w: return show();
    case "prepare"_w: return prepare();
    case "execute"_w: return execute();
    case "deallocate"_w: return deallocate();
    case "discard"_w: return discard();
    case "do"_w: return do_block();
    case "close"_w:
        return accept("all"_w) ? Statement{.kind = Kind::close_all, .tag = "CLOSE CURSOR ALL"}
                               : Statement{.kind = Kind::close, .tag = "CLOSE CURSOR", .name = name()};
    default: before.reject();
    }
}

void Parser::skip_noise_word() {
    if (!accept("work"_w)) {
        accept("transaction"_w);
    }
}

/// With `kind` rollback_to, it is a plain rollback unless TO follows.
Statement Parser::transaction_end(StatementKind kind, std::string_view tag) {
    skip_noise_word();
    if (kind == Kind::rollback_to && accept("to"_w)) {
        return {.kind = kind, .tag = tag, .name = savepoint_name()};
    }
    Statement end{.kind = kind == Kind::commit ? kind : Kind::rollback, .tag = tag};
    if (accept("and"_w)) {
        end.chain = !accept("no"_w);
        expect("chain"_w);
    }
    return end;
}

std::string_view Parser::savepoint_name() {
    return accept("savepoint"_w) && at_end() ? "savepoint" : name();
}

Statement Parser::prepare() {
    if (at("transaction"_w) && peek().kind == TokenKind::string) {
        lexer_.advance();
        return {.kind = Kind::prepare_transaction, .tag = "ROLLBACK", .name = string()};
    }
    const std::string_view prepared = name();
    List<Expr> types;
    if (const auto obstacle = attempt([&] { types = optional_list([&] { return type(); }); })) {
        return foreign_statement_here(*obstacle);
    }
    expect("as"_w);
    if (has_role(foreign_statement)) {
        return foreign_statement_here(describe_token());
    }
    Query* const body = query();
    body->parameter_types = types;
    return {.kind = Kind::prepare, .tag = "PREPARE", .name = prepared, .details = body};
}

Statement Parser::execute() {
    const std::string_view prepared = name();
    auto* const arguments = arena_.make(Arguments{.source = lexer_.source()});
    if (const auto obstacle =
            attempt([&] { arguments->values = optional_list([&] { return expression(); }); })) {
        return foreign_statement_here(*obstacle);
    }
    return {.kind = Kind::execute, .tag = "SELECT", .name = prepared, .details = arguments};
}

Statement Parser::deallocate() {
    const bool named_prepare = accept("prepare"_w) && at_end();
    if (accept("all"_w)) {
        return {.kind = Kind::deallocate_all, .tag = "DEALLOCATE ALL"};
    }
    return {.kind = Kind::deallocate, .tag = "DEALLOCATE", .name = named_prepare ? "prepare" : name()};
}

Statement Parser::discard() {
    Statement result{.kind = at("all"_w) ? Kind::discard_all : Kind::no_effect};
    switch (token().code) {
    case "all"_w: result.tag = "DISCARD ALL"; break;
    case "plans"_w: result.tag = "DISCARD PLANS"; break;
    case "sequences"_w: result.tag = "DISCARD SEQUENCES"; break;
    case "temp"_w:
    case "temporary"_w: result.tag = "DISCARD TEMP"; break;
    default: lexer_.reject();
    }
    lexer_.advance();
    return result;
}

} // namespace notifyd::sql
