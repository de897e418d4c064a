#pragma once

// A word or symbol is known by a number that the lexer works out as it scans, so recognising a
// keyword is one comparison or a `switch`, with no folding and no lookup.

#include "protocol/sql/characters.hpp"

#include <array>

namespace notifyd::sql {

/// The word read as a number in base 33, ignoring case: exact up to 12 letters, and a 64-bit hash beyond.
using Code = std::uint64_t;

/// A byte's digit in that number; 0 if it cannot be in a word.
inline constexpr auto word_digits = [] {
    std::array<std::uint8_t, 256> digits{};
    for (std::size_t byte = 0; byte < digits.size(); ++byte) {
        const auto c = static_cast<char>(byte);
        const bool other = starts_word(c) || is_digit(c) || c == '$';
        digits[byte] = static_cast<std::uint8_t>(is_letter(c) ? to_lower(c) - 'a' + 1
                                                 : c == '_'   ? 27
                                                 : other      ? 28
                                                              : 0);
    }
    return digits;
}();

constexpr Code word_digit(char c) {
    return word_digits[static_cast<unsigned char>(c)];
}
constexpr Code extend_code(Code code, Code digit) {
    return code * 33 + digit;
}
constexpr Code symbol_code(char first, char second = 0) {
    return ~static_cast<Code>(first << 8 | second);
}

constexpr Code code_of(std::string_view text) {
    if (!starts_word(text.front())) {
        return text.size() > 2 ? 0 : symbol_code(text[0], text.size() > 1 ? text[1] : '\0');
    }
    Code code = 0;
    for (const char c : text) {
        code = extend_code(code, word_digit(c));
    }
    return code;
}

consteval Code operator""_w(const char* text, std::size_t size) {
    return code_of({text, size});
}

/// How PostgreSQL restricts a word, and where it belongs in the grammar that is out of scope. Bits.
enum Role : std::uint8_t {
    not_a_column = 1,   ///< Nor a channel, savepoint or prepared statement.
    not_a_function = 2, ///< Nor a type.
    needs_as = 4,       ///< As a column's label.
    foreign_statement = 8,
    foreign_clause = 16, ///< It may follow a SELECT's columns or its FROM item.
    foreign_infix = 32,  ///< It may follow an expression.
};

std::uint8_t roles_of(Code word);

} // namespace notifyd::sql
