#pragma once

#include "libcore/base/buffer.hpp"

#include <algorithm>

#include <cstdint>
#include <string_view>

namespace notifyd::sql {

/// Whether `bytes` are all from 1 to 127, which mean the same in every encoding. For a typical statement
/// or parameter this takes less time than entering the validator; long input is left to that.
[[gnu::always_inline]] inline bool is_plain_ascii(std::string_view bytes) {
    using Lanes [[gnu::vector_size(16)]] = signed char;
    using Halves [[gnu::vector_size(16)]] = std::uint64_t;
    constexpr std::size_t longest_bytes = 256;
    if (bytes.size() > longest_bytes) {
        return false;
    }
    if (bytes.size() < sizeof(Lanes)) {
        return std::ranges::all_of(bytes, [](char byte) { return static_cast<signed char>(byte) > 0; });
    }
    const auto plain_at = [&](std::size_t offset) {
        Lanes lanes;
        std::memcpy(&lanes, bytes.data() + offset, sizeof lanes);
        return lanes > 0;
    };
    auto plain = plain_at(bytes.size() - sizeof(Lanes));
    for (std::size_t offset = 0; offset + sizeof(Lanes) < bytes.size(); offset += sizeof(Lanes)) {
        plain &= plain_at(offset);
    }
    const auto halves = reinterpret_cast<Halves>(plain);
    return (halves[0] & halves[1]) == UINT64_MAX;
}

/// A client encoding. Inside the server all text is UTF-8.
class Encoding {
public:
    /// `iconv_name` is null where bytes pass as they are.
    constexpr Encoding(std::string_view name, const char* iconv_name)
        : name_{name}, iconv_name_{iconv_name} {}

    /// Takes PostgreSQL's names and aliases, ignoring case and punctuation. Null if there is none.
    static const Encoding* find(std::string_view name);
    static const Encoding& utf8();

    std::string_view name() const { return name_; }
    bool converts() const { return iconv_name_ != nullptr; }

    /// Validates (22021). Like from_utf8, it returns its input if nothing converts, and otherwise
    /// clears `scratch` and returns a view into it that is followed by a zero byte.
    [[gnu::always_inline]] std::string_view to_utf8(std::string_view client_bytes, Buffer& scratch) const {
        return is_plain_ascii(client_bytes) ? client_bytes : decode(client_bytes, scratch);
    }
    /// Throws 22P05 for a character that this encoding lacks.
    std::string_view from_utf8(std::string_view text, Buffer& scratch) const {
        return converts() ? encode(text, scratch) : text;
    }

private:
    std::string_view decode(std::string_view client_bytes, Buffer& scratch) const;
    std::string_view encode(std::string_view text, Buffer& scratch) const;

    std::string_view name_;
    const char* iconv_name_;
};

} // namespace notifyd::sql
