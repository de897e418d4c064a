#include "libcore/base/text.hpp"

#include <fmt/format.h>
#include <simdjson.h>

namespace notifyd {
namespace {

std::size_t sequence_bytes(unsigned char lead) {
    return lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

/// UTF-8 sorts as code points do, so ranges of characters are ranges of strings.
bool steers_the_display(std::string_view character) {
    const auto within = [&](std::string_view first, std::string_view last) {
        return first <= character && character <= last;
    };
    // NOLINTNEXTLINE(misc-misleading-bidirectional)
    return character < " " || within("\x7f", "\u009f") || within("\u2028", "\u202e") ||
           within("\u2066", "\u2069");
}

} // namespace

bool is_utf8(std::string_view bytes) {
    return simdjson::validate_utf8(bytes.data(), bytes.size());
}

std::string_view clip_utf8(std::string_view text, std::size_t max_bytes) {
    if (text.size() <= max_bytes) {
        return text;
    }
    while (max_bytes > 0 && (static_cast<unsigned char>(text[max_bytes]) & 0xC0) == 0x80) {
        --max_bytes;
    }
    return text.substr(0, max_bytes);
}

std::string printable(std::string_view bytes) {
    std::string result;
    result.reserve(bytes.size());
    while (!bytes.empty()) {
        const auto lead = static_cast<unsigned char>(bytes.front());
        std::string_view character = bytes.substr(0, sequence_bytes(lead));
        if (const auto named = std::string_view{"\\\n\r\t"}.find(bytes.front()); named < 4) {
            result += {'\\', "\\nrt"[named]};
        } else if (steers_the_display(character) || (lead >= 0x80 && !is_utf8(character))) {
            character = character.substr(0, 1);
            result += fmt::format("\\x{:02x}", lead);
        } else {
            result += character;
        }
        bytes.remove_prefix(character.size());
    }
    return result;
}

} // namespace notifyd
