// The lexer's quoted tokens: '', "", E'', U&'', U&"" and $$.

#include "libcore/base/buffer.hpp"
#include "libcore/base/text.hpp"
#include "protocol/sql/errors.hpp"
#include "protocol/sql/lexer.hpp"

#include <cstring>

namespace notifyd::sql {
namespace {

constexpr std::string_view bad_pair = "invalid Unicode surrogate pair";
constexpr std::string_view bad_value = "invalid Unicode escape value";

bool is_code_point(char32_t code) {
    return code > 0 && code <= 0x10FFFF;
}

/// Decodes the escapes of a U& token, whose faults PostgreSQL places by their offset in the value.
class UnicodeEscapes {
public:
    UnicodeEscapes(std::string_view source, const Token& token, char escape)
        : source_{source}, token_{token}, rest_{token.text}, escape_{escape} {}

    char* decode(char* out) {
        while (!rest_.empty()) {
            if (at_escape()) {
                out = put_utf8(out, take_character());
            } else {
                *out++ = rest_.front();
                rest_.remove_prefix(rest_.front() == escape_ ? 2 : 1);
            }
        }
        return out;
    }

private:
    bool at_escape() const { return rest_.starts_with(escape_) && !rest_.substr(1).starts_with(escape_); }

    char32_t take_character() {
        std::string_view place = rest_;
        const char32_t first = take_code();
        if (is_high_surrogate(first)) {
            place = rest_;
            if (const char32_t second = at_escape() ? take_code() : 0; is_low_surrogate(second)) {
                return join_surrogates(first, second);
            }
        } else if (!is_low_surrogate(first)) {
            return first;
        }
        reject(place, bad_pair);
    }

    char32_t take_code() {
        const bool wide = rest_.substr(1).starts_with('+');
        const auto code = wide ? read_hex(rest_.substr(2), 6) : read_hex(rest_.substr(1), 4);
        if (!code) {
            reject(rest_, "invalid Unicode escape", "Unicode escapes must be \\XXXX or \\+XXXXXX.");
        }
        if (!is_code_point(*code)) {
            reject(rest_, bad_value);
        }
        rest_.remove_prefix(wide ? 8 : 5);
        return *code;
    }

    [[noreturn]] void reject(std::string_view place, std::string_view complaint,
                             std::string_view hint = {}) const {
        const char* const where = token_.start + std::strlen("U&'") + (place.data() - token_.text.data());
        problem(state::syntax_error, "{}", complaint).hint(hint).at(source_, where).raise();
    }

    std::string_view source_;
    const Token& token_;
    std::string_view rest_;
    char escape_;
};

} // namespace

bool Lexer::scan_prefixed(const char* at) {
    const char prefix = to_lower(*at);
    if (at[1] == '&') {
        if (prefix != 'u' || (at[2] != '\'' && at[2] != '"')) {
            return false;
        }
        scan_unicode(at + 2);
    } else if (prefix == 'e') {
        scan_escaped(at + 1);
    } else if (prefix == 'b' || prefix == 'x' || prefix == 'n') {
        scan_quoted(at + 1);
        token_.kind = TokenKind::bits;
    } else {
        return false;
    }
    return true;
}

inline const char* Lexer::find_closing(const char* from, char quote) const {
    const void* const found = std::memchr(from, quote, static_cast<std::size_t>(end() - from));
    if (found == nullptr) [[unlikely]] {
        reject_span(quote == '"' ? "unterminated quoted identifier" : "unterminated quoted string",
                    token_.start, end());
    }
    return static_cast<const char*>(found);
}

/// The quote at which the token goes on after `closing`, or null: a doubled one, or a string's
/// continuation on a later line.
inline const char* Lexer::resumption(const char* closing) const {
    const char* at = closing + 1;
    if (*at == *closing) {
        return at;
    }
    bool newline = false;
    while (is_space(*at) || (at[0] == '-' && at[1] == '-')) {
        newline = newline || *at == '\n' || *at == '\r';
        at += *at == '-' ? std::strcspn(at, "\r\n") : 1;
    }
    return newline && *at == '\'' && *closing == '\'' ? at : nullptr;
}

void Lexer::scan_quoted(const char* quote) {
    const char* const closing = find_closing(quote + 1, *quote);
    if (resumption(closing) != nullptr) [[unlikely]] {
        return scan_joined(quote, closing);
    }
    emit(*quote == '"' ? TokenKind::quoted_name : TokenKind::string, 0, {quote + 1, closing}, closing + 1);
    if (closing == quote + 1 && *quote == '"') {
        reject("zero-length delimited identifier");
    }
}

/// A token that goes on after its first `closing` quote.
void Lexer::scan_joined(const char* quote, const char* closing) {
    // Kept between calls, so that a payload with quotes needs neither an allocation nor a second search.
    static thread_local Buffer joined;
    joined.clear();
    const char* opening = quote;
    while (const char* const next = resumption(closing)) {
        joined.append({opening + 1, next == closing + 1 ? next : closing});
        opening = next;
        closing = find_closing(opening + 1, *quote);
    }
    joined.append({opening + 1, closing});
    emit(*quote == '"' ? TokenKind::quoted_name : TokenKind::string, 0, arena_->copy(joined.view()),
         closing + 1);
}

void Lexer::scan_escaped(const char* quote) {
    const char* closing = quote + 1; // Or the end of the source, which is reported after any bad escape.
    while (*closing != 0) {
        if (*closing != '\'') {
            closing += *closing == '\\' && closing[1] != 0 ? 2 : 1;
        } else if (const char* const next = resumption(closing)) {
            closing = next + 1;
        } else {
            break;
        }
    }
    char* const decoded = arena_->allocate(static_cast<std::size_t>(closing - quote));
    char* out = decoded;
    for (const char* at = quote + 1; at < closing;) {
        if (*at == '\\') {
            at = unescape(at, out);
        } else if (*at == '\'' && at[1] != '\'') {
            at = resumption(at) + 1;
        } else {
            *out++ = *at;
            at += *at == '\'' ? 2 : 1;
        }
    }
    const std::string_view text{decoded, out};
    emit(TokenKind::string, 0, text, find_closing(closing, '\'') + 1);
    if (!is_utf8(text) || text.find('\0') != std::string_view::npos) {
        reject_utf8(text);
    }
}

const char* Lexer::unescape(const char* backslash, char*& out) const {
    const char* at = backslash + 1;
    if (to_lower(*at) == 'u') {
        return unescape_unicode(backslash, out);
    }
    const bool hex = *at == 'x' && digit_value(at[1]) < 16;
    if (!hex && digit_value(*at) >= 8) {
        *out++ = *at == 'v' ? '\v' : escaped_character(*at);
        return at + 1;
    }
    const unsigned radix = hex ? 16 : 8;
    unsigned byte = 0;
    for (at += hex ? 1 : 0; at - backslash < 4 && digit_value(*at) < radix; ++at) {
        byte = byte * radix + digit_value(*at);
    }
    *out++ = static_cast<char>(byte);
    return at;
}

const char* Lexer::unescape_unicode(const char* backslash, char*& out) const {
    const char* at = backslash;
    const auto take_code = [&] {
        const std::size_t digits = at[1] == 'u' ? 4 : 8;
        const auto code = read_hex({at + 2, end()}, digits);
        if (!code) {
            problem(state::invalid_escape_sequence, "invalid Unicode escape")
                .hint("Unicode escapes must be \\uXXXX or \\UXXXXXXXX.")
                .at(source_, at)
                .raise();
        }
        at += 2 + digits;
        return *code;
    };
    char32_t code = take_code();
    if (is_high_surrogate(code)) {
        const char* const second = at;
        if (at[0] != '\\' || to_lower(at[1]) != 'u') {
            reject_span(bad_pair, at, at + utf8_length(*at));
        }
        const char32_t low = take_code();
        if (!is_low_surrogate(low)) {
            reject_span(bad_pair, second, at);
        }
        code = join_surrogates(code, low);
    } else if (is_low_surrogate(code) || !is_code_point(code)) {
        reject_span(is_low_surrogate(code) ? bad_pair : bad_value, backslash, at);
    }
    out = put_utf8(out, code);
    return at;
}

void Lexer::scan_unicode(const char* quote) {
    scan_quoted(quote);
    const char escape = take_escape_character();
    char* const decoded = arena_->allocate(token_.text.size());
    token_.text = {decoded, UnicodeEscapes{source_, token_, escape}.decode(decoded)};
}

char Lexer::take_escape_character() {
    const char* const word = skip_blanks(next_);
    const char* const word_end = std::find_if_not(word, end(), word_digit);
    if (!equal_ignoring_case({word, word_end}, "uescape")) {
        return '\\';
    }
    Lexer ahead = *this;
    ahead.next_ = skip_blanks(word_end);
    // Another U& token is not scanned: a chain of them would recurse.
    if (to_lower(ahead.next_[0]) == 'u' && ahead.next_[1] == '&') {
        ahead.token_.start = ahead.next_;
        ahead.emit(TokenKind::word, 0, {}, ahead.next_ + 2);
    } else {
        ahead.advance();
    }
    const std::string_view escape = ahead.token_.text;
    if (ahead.token_.kind != TokenKind::string) {
        ahead.reject("UESCAPE must be followed by a simple string literal");
    }
    if (escape.size() != 1 || digit_value(escape[0]) < 16 || is_space(escape[0]) ||
        std::strchr("+'\"", escape[0]) != nullptr) {
        ahead.reject("invalid Unicode escape character");
    }
    next_ = ahead.next_;
    return escape[0];
}

void Lexer::scan_dollar_quoted(std::string_view delimiter) {
    // A tag holds no dollar sign, so failed comparisons do not overlap and the search is linear.
    const std::string_view rest{delimiter.end(), end()};
    const std::size_t length = rest.find(delimiter);
    if (length == std::string_view::npos) {
        reject_span("unterminated dollar-quoted string", token_.start, end());
    }
    emit(TokenKind::string, 0, rest.substr(0, length), rest.data() + length + delimiter.size());
}

} // namespace notifyd::sql
