#include "libcore/queue/token.hpp"

#include <charconv>
#include <cstring>

namespace notifyd::queue {
namespace {

constexpr auto digit_pairs = [] {
    constexpr std::string_view digits = "0123456789abcdef";
    std::array<std::array<char, 2>, 256> pairs{};
    for (std::size_t byte = 0; byte < pairs.size(); ++byte) {
        pairs[byte] = {digits[byte / 16], digits[byte % 16]};
    }
    return pairs;
}();

// This runs for every notification of a session that asked for positions.
void write_hex(char* text, std::uint32_t value) {
#pragma GCC unroll 4
    for (int byte = 0; byte < 4; ++byte) {
        std::memcpy(text + 2 * byte, digit_pairs[value >> (24 - 8 * byte) & 0xff].data(), 2);
    }
}

template <class Number>
bool read_hex(std::string_view text, Number& value) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value, 16);
    return error == std::errc{} && end == text.end();
}

} // namespace

std::optional<Token> Token::parse(std::string_view text) {
    Token token;
    std::uint64_t run = 0;
    if (text.size() != text_bytes || !read_hex(text.substr(0, 8), token.epoch) ||
        !read_hex(text.substr(8, 16), run) || !read_hex(text.substr(24), token.offset) ||
        Position{run} >= Position::never()) {
        return std::nullopt;
    }
    token.run = Position{run};
    return token;
}

void Token::write(char* text) const {
    write_hex(text, epoch);
    write_hex(text + 8, static_cast<std::uint32_t>(run.bytes() >> 32));
    write_hex(text + 16, static_cast<std::uint32_t>(run.bytes()));
    write_hex(text + 24, offset);
}

std::string Token::text() const {
    std::string result(text_bytes, '\0');
    write(result.data());
    return result;
}

} // namespace notifyd::queue
