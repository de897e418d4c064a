#pragma once

#include "protocol/pg/wire.hpp"

namespace notifyd::cluster {

/// No offset or length reaches this, so sums of them cannot overflow.
inline constexpr std::uint64_t max_offset = std::uint64_t{1} << 62;

inline std::uint16_t load_u16(const char* bytes) {
    return static_cast<std::uint16_t>(static_cast<std::uint8_t>(bytes[0]) << 8 |
                                      static_cast<std::uint8_t>(bytes[1]));
}

inline void store_u16(char* bytes, std::uint16_t value) {
    bytes[0] = static_cast<char>(value >> 8);
    bytes[1] = static_cast<char>(value);
}

inline std::uint64_t load_u64(const char* bytes) {
    return std::uint64_t{pg::load_u32(bytes)} << 32 | pg::load_u32(bytes + 4);
}

inline void store_u64(char* bytes, std::uint64_t value) {
    pg::store_u32(bytes, static_cast<std::uint32_t>(value >> 32));
    pg::store_u32(bytes + 4, static_cast<std::uint32_t>(value));
}

inline void append_varint(Buffer& bytes, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        bytes.push_back(static_cast<char>(value | 0x80));
    }
    bytes.push_back(static_cast<char>(value));
}

/// Gives max_offset, which no length can be, for one that is cut short or longer than five bytes.
inline std::uint64_t take_varint(std::string_view& bytes) {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 35 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    return max_offset;
}

} // namespace notifyd::cluster
