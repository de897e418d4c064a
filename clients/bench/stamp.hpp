#pragma once

// A payload ends with a stamp that names its publisher and its number in that publisher's sequence.
// A timed payload has its sending time just before that. Each is a word of eight characters from '0'
// to 'O', five bits apiece: text that no protocol escapes, written or checked with one instruction.

#include "clients/bench/clock.hpp"

#include <cstddef>
#include <cstring>

namespace notifyd::bench {

using Word = std::uint64_t;

inline constexpr std::size_t word_bytes = sizeof(Word);
inline constexpr std::size_t max_publishers = 1024;
inline constexpr Word zero_digits = 0x3030'3030'3030'3030;

inline Word load_word(const char* bytes) {
    Word word = 0;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

inline void store_word(char* bytes, Word word) {
    std::memcpy(bytes, &word, sizeof word);
}

/// The low 40 bits of `value`.
constexpr Word to_digits(std::uint64_t value) {
    value = (value & 0xf'ffff) | (value & 0xff'fff0'0000) << 12;
    value = (value & 0x0000'03ff'0000'03ff) | (value & 0x000f'fc00'000f'fc00) << 6;
    value = (value & 0x001f'001f'001f'001f) | (value & 0x03e0'03e0'03e0'03e0) << 3;
    return value + zero_digits;
}

constexpr std::uint64_t from_digits(Word word) {
    word -= zero_digits;
    word = (word & 0x001f'001f'001f'001f) | (word & 0x1f00'1f00'1f00'1f00) >> 3;
    word = (word & 0x0000'03ff'0000'03ff) | (word & 0x03ff'0000'03ff'0000) >> 6;
    return (word & 0xf'ffff) | (word >> 32) << 20;
}

constexpr Word first_stamp(std::size_t publisher) {
    return to_digits(std::uint64_t{publisher} << 30);
}

/// Counts in the low six digits, and wraps there.
constexpr Word next_stamp(Word stamp) {
    const Word sequence = (((stamp - zero_digits) | 0xe0e0'e0e0'e0e0) + 1) & 0x1f1f'1f1f'1f1f;
    return (stamp & 0xffff'0000'0000'0000) | (sequence + 0x3030'3030'3030);
}

constexpr std::size_t publisher_of(Word stamp) {
    stamp -= zero_digits;
    return (stamp >> 48 & 0x1f) | (stamp >> 51 & 0x3e0);
}

constexpr std::uint64_t sequence_of(Word stamp) {
    return from_digits(stamp) & ((1U << 30) - 1);
}

/// Right for spans of up to 18 minutes.
constexpr Nanoseconds time_since(Word sent, Nanoseconds time) {
    return static_cast<Nanoseconds>((static_cast<std::uint64_t>(time) - from_digits(sent)) & 0xff'ffff'ffff);
}

static_assert(from_digits(to_digits(0xfe'dcba'9876)) == 0xfe'dcba'9876);
static_assert(next_stamp(to_digits(1023)) == to_digits(1024));
static_assert(next_stamp(to_digits((6ULL << 30) - 1)) == first_stamp(5));
static_assert(publisher_of(next_stamp(first_stamp(1000))) == 1000);

} // namespace notifyd::bench
