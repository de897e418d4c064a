#include "protocol/sql/lexer.hpp"

#include "protocol/sql/errors.hpp"

#include <cstring>

namespace notifyd::sql {
namespace {

enum class Start : std::uint8_t { other, blank, word, quote, punctuation, end };

constexpr auto starts = [] {
    std::array<Start, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
        const auto c = static_cast<char>(byte);
        table[byte] = is_space(c) ? Start::blank : starts_word(c) ? Start::word : Start::other;
    }
    for (const unsigned char c : std::string_view{",;()[]"}) {
        table[c] = Start::punctuation;
    }
    table['\''] = table['"'] = Start::quote;
    table[0] = Start::end;
    return table;
}();

Start start_of(const char* at) {
    return starts[static_cast<unsigned char>(*at)];
}

bool starts_comment(const char* at) {
    return (at[0] == '-' && at[1] == '-') || (at[0] == '/' && at[1] == '*');
}

bool is_operator_character(char c) {
    return c != 0 && std::strchr("+-*/<>=~!@#%^&|`?", c) != nullptr;
}

/// Digits, with single underscores between them.
const char* skip_digits(const char* at, unsigned radix) {
    while (digit_value(*at) < radix || (*at == '_' && digit_value(at[1]) < radix)) {
        ++at;
    }
    return at;
}

} // namespace

void Lexer::advance() {
    if (--tokens_left_ == 0) [[unlikely]] {
        exceed_limit("the number of tokens in the query", limits::tokens);
    }
    for (const char* at = next_;;) {
        while (start_of(at) == Start::blank) {
            ++at;
        }
        token_.start = at;
        const Start start = start_of(at);
        if (start == Start::word) {
            return scan_word(at);
        }
        if (start == Start::punctuation) {
            return emit(TokenKind::punctuation, symbol_code(*at), {at, 1}, at + 1);
        }
        if (start == Start::end) {
            return emit(TokenKind::end, 0, {}, at);
        }
        if (start == Start::quote) {
            return scan_quoted(at);
        }
        if (!starts_comment(at)) {
            return scan_other(at);
        }
        at = skip_blanks(at);
    }
}

const char* Lexer::skip_blanks(const char* at) const {
    while (is_space(*at) || starts_comment(at)) {
        at = *at == '/' ? skip_block_comment(at) : *at == '-' ? at + std::strcspn(at, "\r\n") : at + 1;
    }
    return at;
}

const char* Lexer::skip_block_comment(const char* at) const {
    const char* const opening = at;
    std::size_t depth = 0;
    do {
        if (*at == 0) {
            reject_span("unterminated /* comment", opening, at);
        }
        const bool opens = at[0] == '/' && at[1] == '*';
        const bool closes = at[0] == '*' && at[1] == '/';
        depth = opens ? depth + 1 : closes ? depth - 1 : depth;
        at += opens || closes ? 2 : 1;
    } while (depth > 0);
    return at;
}

void Lexer::scan_word(const char* at) {
    if ((at[1] == '\'' || at[1] == '&') && scan_prefixed(at)) [[unlikely]] {
        return;
    }
    const char* after = at;
    Code code = 0;
    while (const Code digit = word_digit(*after)) {
        code = extend_code(code, digit);
        ++after;
    }
    emit(TokenKind::word, code, {at, after}, after);
}

void Lexer::scan_other(const char* at) {
    if (*at == '$') {
        scan_dollar(at);
    } else if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        scan_number(at);
    } else if (is_operator_character(*at)) {
        scan_operator(at);
    } else {
        const bool pair = (*at == ':' && at[1] == '=') || ((*at == ':' || *at == '.') && at[1] == *at);
        const std::string_view text{at, pair ? 2U : 1U};
        emit(TokenKind::punctuation, code_of(text), text, at + text.size());
    }
}

void Lexer::scan_number(const char* at) {
    constexpr std::string_view junk = "trailing junk after numeric literal";
    const char* after = skip_digits(at, 10);
    if (const unsigned radix = *at == '0' ? radix_of(at[1]) : 10; radix != 10) {
        if (const char* const digits_end = skip_digits(at + 2, radix); digits_end != at + 2) {
            after = digits_end;
        }
    } else {
        if (*after == '.' && after[1] != '.') {
            after = is_digit(after[1]) ? skip_digits(after + 1, 10) : after + 1;
        }
        if (to_lower(*after) == 'e') {
            const char* const exponent = after + (after[1] == '+' || after[1] == '-' ? 2 : 1);
            if (is_digit(*exponent)) {
                after = skip_digits(exponent, 10);
            } else if (exponent == after + 2) {
                reject_span(junk, at, exponent);
            }
        }
    }
    reject_junk(junk, after);
    emit(TokenKind::number, 0, {at, after}, after);
}

void Lexer::reject_junk(std::string_view complaint, const char* at) const {
    if (starts_word(*at)) {
        reject_span(complaint, token_.start, std::find_if_not(at, end(), word_digit));
    }
}

void Lexer::scan_operator(const char* at) {
    const char* after = at + 1;
    while (is_operator_character(*after) && !starts_comment(after)) {
        ++after;
    }
    std::string_view text{at, after};
    if (text.size() > limits::identifier_bytes) {
        reject_span("operator too long", at, after);
    }
    // So that 1<-2 is a comparison with a negative number.
    if (text.size() > 1 && text.find_first_not_of("+-*/<>=") == std::string_view::npos) {
        text = text.substr(0, text.substr(1).find_last_not_of("+-") + 2);
    }
    after = at + text.size();
    text = text == "!=" ? "<>" : text;
    emit(TokenKind::operation, code_of(text), text, after);
}

void Lexer::scan_dollar(const char* at) {
    if (is_digit(at[1])) {
        const char* const after = std::find_if_not(at + 1, end(), is_digit);
        reject_junk("trailing junk after parameter", after);
        return emit(TokenKind::parameter, 0, {at + 1, after}, after);
    }
    const char* const tag_end =
        std::find_if(at + 1, end(), [](char c) { return c == '$' || word_digit(c) == 0; });
    if (*tag_end == '$') {
        return scan_dollar_quoted({at, tag_end + 1});
    }
    emit(TokenKind::punctuation, symbol_code('$'), {at, 1}, at + 1);
}

void Lexer::reject(std::string_view complaint) const {
    reject_span(complaint, token_.start, next_);
}

void Lexer::reject_span(std::string_view complaint, const char* from, const char* to) const {
    if (from == end()) {
        problem(state::syntax_error, "{} at end of input", complaint).at(source_, from).raise();
    }
    problem(state::syntax_error, "{} at or near \"{}\"", complaint, std::string_view{from, to})
        .at(source_, from)
        .raise();
}

} // namespace notifyd::sql
