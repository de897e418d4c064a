#pragma once

#include <chrono>
#include <cstdint>

namespace notifyd::bench {

using Nanoseconds = std::int64_t;

inline Nanoseconds now() {
    return std::chrono::nanoseconds{std::chrono::steady_clock::now().time_since_epoch()}.count();
}

constexpr Nanoseconds from_seconds(double seconds) {
    return static_cast<Nanoseconds>(seconds * 1e9);
}

constexpr double to_seconds(Nanoseconds time) {
    return static_cast<double>(time) / 1e9;
}

} // namespace notifyd::bench
