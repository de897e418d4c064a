#pragma once

// What is published, and where.

#include "clients/bench/stamp.hpp"
#include "clients/bench/workload.hpp"

namespace notifyd::bench {

/// Every name is one word long, so that a request is given its channel with one store.
inline constexpr std::size_t max_names = 1'000'000;
enum class NameKind : char { busy = 'b', idle = 'i', churning = 'c', prefix = 'p' };
std::string channel_name(NameKind kind, std::size_t number);

/// What stands in a request where the channel and the stamp will go.
inline constexpr std::string_view channel_mark = "########";
inline constexpr std::string_view stamp_mark = "~~~~~~~~";

/// The same for every notification, but for the stamp and the time near its end.
struct Payload {
    explicit Payload(const Workload& workload);

    std::string text;
    bool stamped;                 ///< One that is too short for a stamp can only be counted.
    std::size_t fixed_bytes;      ///< Those before the time and the stamp.
    std::size_t varied_bytes{};   ///< Those at the start of the fixed ones that publishers change.
    std::size_t stamp_from_end{}; ///< Where the stamp starts.
};

struct Destination {
    Word channel;
    std::size_t group;
};

/// A cycle for publishers to walk: each channel in turn, or with `skew` a draw by Zipf's law.
std::vector<Destination> make_destinations(const Workload& workload);

} // namespace notifyd::bench
