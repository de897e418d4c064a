// The edge of the subset: statements that are skipped, and those of which only some shapes are known.

#include "protocol/sql/errors.hpp"
#include "protocol/sql/parser.hpp"

namespace notifyd::sql {
namespace {

/// Whether no statement of PostgreSQL's can end with this token.
bool dangles(const Token& last) {
    switch (last.code) {
    case ","_w:
    case "."_w:
    case "::"_w:
    case "and"_w:
    case "as"_w:
    case "create"_w:
    case "from"_w:
    case "insert"_w:
    case "into"_w:
    case "limit"_w:
    case "or"_w:
    case "where"_w:
    case "with"_w: return true;
    default: return last.kind == TokenKind::operation && last.code != "*"_w;
    }
}

} // namespace

std::span<const Statement> body_of(const Statement& do_block) {
    return details_of<Block>(do_block).body;
}

Statement Parser::foreign_statement_here(std::string_view what) {
    skip_statement();
    return {.kind = StatementKind::unsupported, .name = what};
}

std::string_view Parser::describe_token() {
    if (at(TokenKind::operation)) {
        return join({"operator ", token().text});
    }
    if (!at(TokenKind::word)) {
        return at(TokenKind::bits) ? "a bit or national string"
                                   : join({"\"", lexer_.spelling(), "\" in this place"});
    }
    char* const upper = arena_.allocate(token().text.size());
    return {upper, std::ranges::transform(token().text, upper, to_upper).out};
}

/// Checks what little can be checked without the whole grammar. Returns the statement's end.
const char* Parser::skip_statement() {
    std::size_t open = 0;
    Token last;
    while (!at(TokenKind::end) && (open > 0 || !at(";"_w))) {
        if (at("("_w) || at("["_w)) {
            ++open;
        } else if ((at(")"_w) || at("]"_w)) && open-- == 0) {
            lexer_.reject();
        }
        last = token();
        lexer_.advance();
    }
    if (open > 0 || dangles(last)) {
        lexer_.reject();
    }
    return token().start;
}

/// Each costs an exception through every level of nesting: too slow to allow one for every statement.
void Parser::count_foreign(std::string_view what) {
    foreign_queries_ += std::max<std::size_t>(depth_, 1);
    if (foreign_queries_ > limits::foreign_queries) {
        unsupported(what).raise();
    }
}

Query* Parser::query() {
    auto* const result = arena_.make(Query{.form = Query::Form::select, .source = lexer_.source()});
    if (const auto obstacle = attempt([&] { select(*result); })) {
        const char* const start = token().start;
        *result = {
            .form = Query::Form::foreign, .source = lexer_.source(), .text = {start, skip_statement()}};
        result->columns.push_back(node(ExprKind::name, start, *obstacle));
    }
    return result;
}

Statement Parser::do_block() {
    std::string_view language = "plpgsql";
    const auto take_language = [&] {
        if (accept("language"_w)) {
            language = at(TokenKind::string) ? take() : name();
        }
    };
    take_language();
    const std::string_view code = string();
    take_language();

    char* const terminated = arena_.allocate(code.size() + 1);
    *std::ranges::copy(code, terminated).out = '\0';
    Parser inner{{terminated, code.size()}, limits_, arena_, notices_};
    std::vector<Statement> body;
    bool supported = false;
    try {
        supported = language == "plpgsql" && inner.block_body(body);
    } catch (Error& error) {
        // It counts from the start of the block, which has a place in the query unless it had to be
        // unescaped.
        const std::string_view source = lexer_.source();
        const bool in_place =
            std::less_equal{}(source.data(), code.data()) && std::less{}(code.data(), source.end());
        error.position = in_place && error.position > 0
                             ? error.position + count_characters({source.begin(), code.begin()})
                             : 0;
        throw;
    }
    if (!supported) {
        return foreign_statement_here("a DO block with anything but LISTEN, UNLISTEN and NOTIFY");
    }
    const Block block{.body = arena_.copy<Statement>(body)};
    return {.kind = StatementKind::do_block, .tag = "DO", .details = arena_.make(block)};
}

bool Parser::block_body(std::vector<Statement>& statements) {
    lexer_.advance();
    if (at("declare"_w) || at("<<"_w) || at("#"_w)) {
        return false;
    }
    expect("begin"_w);
    while (at("listen"_w) || at("unlisten"_w) || at("notify"_w)) {
        if (statements.size() == limits::statements) {
            exceed_limit("the number of statements in the block", limits::statements);
        }
        statement(statements.emplace_back());
        expect(";"_w);
    }
    if (!at("end"_w) && !at_end()) {
        return false;
    }
    expect("end"_w);
    accept(";"_w);
    if (!at(TokenKind::end)) {
        lexer_.reject();
    }
    return true;
}

} // namespace notifyd::sql
