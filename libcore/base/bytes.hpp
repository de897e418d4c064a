#pragma once

// Names, tags and most payloads are so short that calling the C library costs more than the work.

#include <cstring>
#include <string_view>

namespace notifyd {

/// Copies `size` bytes, from one to two blocks' worth, as two blocks that may overlap.
template <std::size_t Block>
[[gnu::always_inline]] inline void copy_ends(char* to, const char* from, std::size_t size) {
    std::memcpy(to, from, Block);
    std::memcpy(to + size - Block, from + size - Block, Block);
}

template <std::size_t Block>
[[gnu::always_inline]] inline bool same_ends(const char* left, const char* right, std::size_t size) {
    return std::memcmp(left, right, Block) == 0 &&
           std::memcmp(left + size - Block, right + size - Block, Block) == 0;
}

/// Returns the end of the copy.
[[gnu::always_inline]] inline char* copy_bytes(char* to, std::string_view bytes) {
    const char* const from = bytes.data();
    const std::size_t size = bytes.size();
    if (size > 16) {
        std::memcpy(to, from, size);
    } else if (size >= 8) {
        copy_ends<8>(to, from, size);
    } else if (size >= 4) {
        copy_ends<4>(to, from, size);
    } else if (size >= 2) {
        copy_ends<2>(to, from, size);
    } else if (size == 1) {
        *to = *from;
    }
    return to + size;
}

/// Whether `bytes` are at `at`, where there are at least as many.
[[gnu::always_inline]] inline bool same_bytes(const char* at, std::string_view bytes) {
    const std::size_t size = bytes.size();

    return size > 16   ? std::memcmp(at, bytes.data(), size) == 0
           : size >= 8 ? same_ends<8>(at, bytes.data(), size)
           : size >= 4 ? same_ends<4>(at, bytes.data(), size)
           : size >= 2 ? same_ends<2>(at, bytes.data(), size)
                       : size == 0 || *at == bytes.front();
}

[[gnu::always_inline]] inline bool same_text(std::string_view left, std::string_view right) {
    return left.size() == right.size() && same_bytes(left.data(), right);
}

} // namespace notifyd
