#pragma once

#include "libcore/os/clock.hpp"

namespace notifyd::bench {

using Nanoseconds = std::int64_t;

inline Nanoseconds now() {
    return os::monotonic_ns();
}

constexpr Nanoseconds from_seconds(double seconds) {
    return static_cast<Nanoseconds>(seconds * 1e9);
}

constexpr double to_seconds(Nanoseconds time) {
    return static_cast<double>(time) / 1e9;
}

} // namespace notifyd::bench
