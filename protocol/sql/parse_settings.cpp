// SET, RESET, SHOW and transaction modes.

#include "protocol/sql/errors.hpp"
#include "protocol/sql/parser.hpp"

namespace notifyd::sql {
namespace {

constexpr std::string_view of_this_transaction = "transaction_";

bool follows_a_name(const Token& token) {
    return token.code == "="_w || token.code == "to"_w || token.code == "."_w;
}

} // namespace

Assignment& Parser::assign(Assignments& into, std::string_view setting, Expr* value) {
    auto* const assignment = arena_.make(Assignment{.name = setting});
    if (value != nullptr) {
        assignment->values.push_back(value);
    }
    into.items.push_back(assignment);
    return *assignment;
}

Statement Parser::begin(std::string_view tag) {
    if (at_end()) {
        return {.kind = StatementKind::begin, .tag = tag};
    }
    auto* const modes = arena_.make(Assignments{});
    transaction_modes(*modes, of_this_transaction);
    return {.kind = StatementKind::begin, .tag = tag, .details = modes};
}

void Parser::transaction_modes(Assignments& into, std::string_view prefix) {
    const auto mode = [&](std::string_view setting, std::string_view value) {
        if (expressions_ >= limits::arguments) {
            exceed_limit("the number of transaction modes", limits::arguments);
        }
        assign(into, join({prefix, setting}), node(ExprKind::string, token().start, value));
    };
    do {
        if (accept("isolation"_w)) {
            expect("level"_w);
            mode("isolation", isolation_level());
        } else if (accept("read"_w)) {
            const bool only = at("only"_w);
            expect(only ? "only"_w : "write"_w);
            mode("read_only", only ? "on" : "off");
        } else {
            const bool negated = accept("not"_w);
            expect("deferrable"_w);
            mode("deferrable", negated ? "off" : "on");
        }
    } while (accept(","_w) || !at_end());
}

std::string_view Parser::isolation_level() {
    if (accept("serializable"_w)) {
        return "serializable";
    }
    const bool repeatable = accept("repeatable"_w);
    expect("read"_w);
    if (repeatable) {
        return "repeatable read";
    }
    if (accept("uncommitted"_w)) {
        return "read uncommitted";
    }
    expect("committed"_w);
    return "read committed";
}

Statement Parser::set() {
    auto* const result = arena_.make(Assignments{});
    if (at("local"_w) || at("session"_w)) {
        const Token second = peek();
        const bool phrase =
            at("session"_w) && (second.code == "authorization"_w || second.code == "characteristics"_w);
        if (!phrase && !follows_a_name(second)) {
            result->local = at("local"_w);
            result->needs_block = result->local ? "SET LOCAL" : "";
            lexer_.advance();
        }
    }
    const bool named = !at(TokenKind::word) || follows_a_name(peek());
    if (!named && (at("constraints"_w) || at("xml"_w) || at("catalog"_w))) {
        return foreign_statement_here(join({"SET ", describe_token()}));
    }
    if (!named && at("transaction"_w) && peek().code == "snapshot"_w) {
        return foreign_statement_here("SET TRANSACTION SNAPSHOT");
    }
    if (named || !set_phrase(*result)) {
        Assignment& assignment = assign(*result, setting_name());
        if (at("from"_w)) {
            return foreign_statement_here("SET FROM CURRENT");
        }
        expect(at("to"_w) ? "to"_w : "="_w);
        if (!accept("default"_w)) {
            do {
                assignment.values.push_back(setting_value());
            } while (accept(","_w));
        }
    }
    return {.kind = StatementKind::set, .tag = "SET", .details = result};
}

/// The forms of SET that have words of their own in place of `name = value`.
bool Parser::set_phrase(Assignments& into) {
    const auto value_or_default = [&] { return at_end() || accept("default"_w) ? nullptr : setting_value(); };
    if (accept("time"_w)) {
        expect("zone"_w);
        assign(into, "timezone", time_zone());
    } else if (accept("transaction"_w)) {
        into.needs_block = "SET TRANSACTION";
        transaction_modes(into, of_this_transaction);
    } else if (accept("names"_w)) {
        assign(into, "client_encoding", value_or_default());
    } else if (accept("schema"_w)) {
        assign(into, "search_path", node(ExprKind::string, token().start, string()));
    } else if (accept("role"_w)) {
        assign(into, "role", setting_value());
    } else if (!accept("session"_w)) {
        return false;
    } else if (accept("authorization"_w)) {
        assign(into, "session_authorization", accept("default"_w) ? nullptr : setting_value());
    } else {
        for (const Code word : {"characteristics"_w, "as"_w, "transaction"_w}) {
            expect(word);
        }
        transaction_modes(into, "default_transaction_");
    }
    return true;
}

Expr* Parser::time_zone() {
    if (accept("default"_w) || accept("local"_w)) {
        return nullptr;
    }
    const char* const where = token().start;
    if (!accept("interval"_w)) {
        return setting_value();
    }
    Expr* const interval = node(ExprKind::string, where, join({"INTERVAL '", string(), "'"}));
    if (accept("hour"_w) && accept("to"_w)) {
        expect("minute"_w);
    }
    return interval;
}

std::string_view Parser::setting_name() {
    std::string_view setting = name();
    if (!at("."_w)) {
        return setting;
    }
    std::string dotted{setting};
    while (accept("."_w)) {
        dotted.append(".").append(name());
    }
    return arena_.copy(dotted);
}

Expr* Parser::setting_value() {
    const char* const where = token().start;
    if (at(TokenKind::string)) {
        return literal(ExprKind::string);
    }
    if (at(TokenKind::word) || at(TokenKind::quoted_name)) {
        if (has_role(not_a_column) && has_role(not_a_function) && !at("on"_w) && !at("true"_w) &&
            !at("false"_w)) {
            lexer_.reject();
        }
        return node(ExprKind::string, where, name(0));
    }
    const bool negative = !accept("+"_w) && accept("-"_w);
    if (!at(TokenKind::number)) {
        lexer_.reject();
    }
    return node(ExprKind::number, where, negative ? join({"-", take()}) : take());
}

/// A setting as RESET and SHOW name it.
std::string_view Parser::setting_phrase() {
    const Code second = at(TokenKind::word) ? peek().code : 0;
    if (second == "zone"_w && accept("time"_w)) {
        lexer_.advance();
        return "timezone";
    }
    if (second == "authorization"_w && accept("session"_w)) {
        lexer_.advance();
        return "session_authorization";
    }
    if (second == "isolation"_w && accept("transaction"_w)) {
        lexer_.advance();
        expect("level"_w);
        return "transaction_isolation";
    }
    return setting_name();
}

Statement Parser::reset() {
    auto* const result = arena_.make(Assignments{});
    assign(*result, accept("all"_w) ? "" : setting_phrase());
    return {.kind = StatementKind::set, .tag = "RESET", .details = result};
}

Statement Parser::show() {
    if (accept("all"_w)) {
        return {.kind = StatementKind::unsupported, .name = "SHOW ALL"};
    }
    const Query query{.form = Query::Form::show, .source = lexer_.source(), .text = setting_phrase()};
    return {.kind = StatementKind::query, .tag = "SHOW", .details = arena_.make(query)};
}

} // namespace notifyd::sql
