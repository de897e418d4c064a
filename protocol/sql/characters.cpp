#include "protocol/sql/characters.hpp"

#include <charconv>

namespace notifyd::sql {

std::size_t count_characters(std::string_view utf8) {
    return static_cast<std::size_t>(
        std::ranges::count_if(utf8, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

std::string lowered(std::string_view text) {
    std::string result{text};
    std::ranges::transform(result, result.begin(), to_lower);
    return result;
}

char* put_utf8(char* out, char32_t code) {
    const unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    *out++ =
        static_cast<char>(static_cast<unsigned char>("\x00\xC0\xE0\xF0"[trailing]) | code >> (6 * trailing));
    for (unsigned left = trailing; left-- > 0;) {
        *out++ = static_cast<char>(0x80 | (code >> (6 * left) & 0x3F));
    }
    return out;
}

std::optional<char32_t> read_hex(std::string_view text, std::size_t count) {
    std::uint32_t code = 0;
    if (text.size() < count ||
        std::from_chars(text.begin(), text.begin() + count, code, 16).ptr != text.begin() + count) {
        return std::nullopt;
    }
    return code;
}

char escaped_character(char letter) {
    switch (letter) {
    case 'b': return '\b';
    case 'f': return '\f';
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    default: return letter;
    }
}

} // namespace notifyd::sql
