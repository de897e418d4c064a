#pragma once

#include "protocol/sql/arena.hpp"
#include "protocol/sql/limits.hpp"
#include "protocol/sql/words.hpp"

namespace notifyd::sql {

enum class TokenKind : std::uint8_t {
    end,
    word,
    quoted_name,
    string,
    bits, ///< B'', X'' or N'', which are out of scope.

    number,
    parameter,
    punctuation,
    operation
};

struct Token {
    TokenKind kind = TokenKind::end;
    Code code = 0; ///< Of a word or symbol; otherwise 0.
    const char* start = nullptr;
    std::string_view text; ///< Without quotes and escapes. A word is not folded yet.
};

/// PostgreSQL's tokens, one at a time. A copy of a Lexer is a bookmark.
class Lexer {
public:
    /// `source` is followed by a zero byte. `arena` takes the literals that need unescaping.
    Lexer(std::string_view source, Arena& arena) : source_{source}, next_{source.data()}, arena_{&arena} {}

    const Token& token() const { return token_; }
    std::string_view source() const { return source_; }
    /// The token as it was typed.
    std::string_view spelling() const { return {token_.start, next_}; }
    void advance();

    /// Throws 42601 about the current token.
    [[noreturn, gnu::noinline]] void reject(std::string_view complaint = "syntax error") const;

private:
    const char* end() const { return source_.data() + source_.size(); }
    void emit(TokenKind kind, Code code, std::string_view text, const char* after) {
        token_.kind = kind;
        token_.code = code;
        token_.text = text;
        next_ = after;
    }
    [[noreturn, gnu::noinline]] void reject_span(std::string_view complaint, const char* from,
                                                 const char* to) const;

    // lexer.cpp
    [[gnu::noinline]] const char* skip_blanks(const char* at) const;
    const char* skip_block_comment(const char* at) const;
    void scan_word(const char* at);
    [[gnu::noinline]] void scan_other(const char* at);
    void scan_number(const char* at);
    void scan_operator(const char* at);
    void scan_dollar(const char* at);
    void reject_junk(std::string_view complaint, const char* at) const;

    // quoted.cpp
    [[gnu::noinline]] bool scan_prefixed(const char* at);
    void scan_quoted(const char* quote);
    [[gnu::noinline]] void scan_joined(const char* quote, const char* closing);
    void scan_escaped(const char* quote);
    void scan_unicode(const char* quote);
    void scan_dollar_quoted(std::string_view delimiter);
    const char* find_closing(const char* from, char quote) const;
    const char* resumption(const char* closing) const;
    const char* unescape(const char* backslash, char*& out) const;
    const char* unescape_unicode(const char* backslash, char*& out) const;
    char take_escape_character();

    std::string_view source_;
    const char* next_;
    Arena* arena_;
    Token token_;
    std::size_t tokens_left_ = limits::tokens;
};

} // namespace notifyd::sql
