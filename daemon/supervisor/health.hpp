#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace notifyd::supervisor {

using Milliseconds = std::chrono::milliseconds;

inline constexpr Milliseconds tick_interval{250};

/// Silence is counted in the supervisor's ticks, not by a clock: while the whole daemon is frozen
/// there are no ticks, so nobody looks hung after the thaw.
class Pulse {
public:
    /// Call it once a tick. A new timeout starts afresh, since the child paced its beats by the old one.
    [[nodiscard]] bool hung(std::uint64_t heartbeat, Milliseconds timeout) {
        silence_ = heartbeat == last_ && timeout == timeout_ ? silence_ + tick_interval : Milliseconds{0};
        last_ = heartbeat;
        timeout_ = timeout;
        return silence_ > timeout;
    }

private:
    std::uint64_t last_ = 0;
    Milliseconds timeout_{0};
    Milliseconds silence_{0};
};

/// How long to wait before replacing a child: not at all at first, and longer while they die young.
class Backoff {
public:
    /// A child that was `killed` from outside says little about its successor's chances.
    Milliseconds after_death(Milliseconds lived, bool killed) {
        const Milliseconds settled{killed ? 1000 : 10'000};
        const Milliseconds longest{killed ? 25 : 5000};
        const Milliseconds delay = lived >= settled ? Milliseconds{0} : std::min(next_, longest);
        next_ = std::max(2 * delay, Milliseconds{25});
        return delay;
    }

private:
    Milliseconds next_{0};
};

} // namespace notifyd::supervisor
