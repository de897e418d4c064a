#pragma once

// A message on a cluster's stream. Each run of a daemon writes one endless sequence of bytes, made of
// parcels (parcel.hpp), and a message carries any stretch of it. Offsets make a message harmless to
// repeat, and show a reader exactly what it lacks. Numbers are big-endian:
//
//   "NFYD"  version:1  flags:1  number:1  zero:1  id:8  started_us:8  settled:8  offset:8  boundary:8  data

#include <cstdint>
#include <string_view>
#include <variant>

namespace notifyd::cluster {

inline constexpr std::uint8_t format_version = 1;
inline constexpr std::size_t envelope_bytes = 48;

/// One run of one daemon.
struct Node {
    std::uint64_t id = 0;         ///< Random.
    std::uint64_t started_us = 0; ///< By its own clock. Of two with one number, the earlier keeps it.
    std::uint8_t number = 1;      ///< The high bits of its new sessions' ids; not zero.

    bool operator==(const Node&) const = default;
};

struct Envelope {
    Node node;
    bool greeting = false; ///< The first of a connection. The others answer, to make themselves known.
    bool lost = false;     ///< Bytes before `settled` were given up, and no earlier message may have said so.
    /// The start of a parcel. What is before it is earlier in the stream, or will never come.
    std::uint64_t settled = 0;
    std::uint64_t offset = 0;   ///< Of `data`.
    std::uint64_t boundary = 0; ///< The first start of a parcel at or after `offset`.
    std::string_view data;

    bool operator==(const Envelope&) const = default;
};

/// Why bytes were refused.
struct Malformed {
    std::string_view why;
};

/// In every version, only a message that is longer than `envelope_bytes` can carry commits.
inline constexpr Malformed other_version{"its format is of another version of notifyd"};

/// Writes `envelope_bytes`, which the data must follow.
void write_envelope(const Envelope& envelope, char* header);
[[nodiscard]] std::variant<Envelope, Malformed> decode_envelope(std::string_view message);

} // namespace notifyd::cluster
