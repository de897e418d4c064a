#pragma once

#include "protocol/pg/wire.hpp"

namespace notifyd::cluster {

inline std::uint64_t load_u64(const char* bytes) {
    return std::uint64_t{pg::load_u32(bytes)} << 32 | pg::load_u32(bytes + 4);
}

inline void store_u64(char* bytes, std::uint64_t value) {
    pg::store_u32(bytes, static_cast<std::uint32_t>(value >> 32));
    pg::store_u32(bytes + 4, static_cast<std::uint32_t>(value));
}

/// No offset or length reaches this, so sums of them cannot overflow.
inline constexpr std::uint64_t max_offset = std::uint64_t{1} << 62;

} // namespace notifyd::cluster
