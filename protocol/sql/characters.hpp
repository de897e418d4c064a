#pragma once

// SQL's view of characters, which no locale changes.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace notifyd::sql {

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}
constexpr bool is_upper(char c) {
    return c >= 'A' && c <= 'Z';
}
constexpr bool is_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}
constexpr char to_lower(char c) {
    return is_upper(c) ? static_cast<char>(c + ('a' - 'A')) : c;
}
constexpr bool is_letter(char c) {
    return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}
constexpr char to_upper(char c) {
    return is_letter(c) ? static_cast<char>(c & ~0x20) : c;
}
constexpr bool starts_word(char c) {
    return is_letter(c) || c == '_' || (c & 0x80) != 0;
}

/// 16 or more if it is not a hexadecimal digit.
constexpr unsigned digit_value(char c) {
    return static_cast<unsigned>(is_digit(c) ? c - '0' : is_letter(c) ? to_lower(c) - 'a' + 10 : 99);
}

/// The radix that the letter in 0x, 0o or 0b stands for, or 10.
constexpr unsigned radix_of(char letter) {
    const char lower = to_lower(letter);
    return lower == 'x' ? 16 : lower == 'o' ? 8 : lower == 'b' ? 2 : 10;
}

constexpr bool equal_ignoring_case(std::string_view a, std::string_view b) {
    return std::ranges::equal(a, b, {}, to_lower, to_lower);
}

constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_space(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

/// Takes from `rest` the part before the first `separator`, and that separator.
constexpr std::string_view take_until(std::string_view& rest, char separator) {
    const std::string_view part{rest.begin(), std::ranges::find(rest, separator)};
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    return part;
}

/// The place of `item` in a list such as "a|b|c", ignoring case.
constexpr std::optional<std::size_t> index_in(std::string_view list, std::string_view item) {
    for (std::size_t index = 0; !list.empty(); ++index) {
        if (equal_ignoring_case(take_until(list, '|'), item)) {
            return index;
        }
    }
    return std::nullopt;
}

/// The length that a lead byte announces.
constexpr std::size_t utf8_length(char lead) {
    return (lead & 0xE0) == 0xC0 ? 2 : (lead & 0xF0) == 0xE0 ? 3 : (lead & 0xF8) == 0xF0 ? 4 : 1;
}

constexpr bool is_high_surrogate(char32_t code) {
    return code >= 0xD800 && code <= 0xDBFF;
}
constexpr bool is_low_surrogate(char32_t code) {
    return code >= 0xDC00 && code <= 0xDFFF;
}
constexpr char32_t join_surrogates(char32_t high, char32_t low) {
    return 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF);
}

std::size_t count_characters(std::string_view utf8);
std::string lowered(std::string_view text);
/// Writes a code point, and returns the end of it.
char* put_utf8(char* out, char32_t code);
/// The number in the first `count` characters, if they are all hexadecimal digits.
std::optional<char32_t> read_hex(std::string_view text, std::size_t count);
/// What \b, \f, \n, \r and \t mean; any other character stands for itself.
char escaped_character(char letter);

} // namespace notifyd::sql
