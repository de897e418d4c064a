#pragma once

#include <cstdint>
#include <ctime>

namespace notifyd::os {

inline std::int64_t read_clock_ns(clockid_t clock) {
    timespec now{};
    clock_gettime(clock, &now);
    return std::int64_t{now.tv_sec} * 1'000'000'000 + now.tv_nsec;
}

inline std::int64_t monotonic_ns() {
    return read_clock_ns(CLOCK_MONOTONIC);
}

/// Monotonic, a few milliseconds behind, and cheap enough to read once per statement.
inline std::int64_t coarse_ms() {
    return read_clock_ns(CLOCK_MONOTONIC_COARSE) / 1'000'000;
}

inline std::int64_t unix_time_us() {
    return read_clock_ns(CLOCK_REALTIME) / 1000;
}

} // namespace notifyd::os
