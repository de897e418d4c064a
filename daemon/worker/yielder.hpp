#pragma once

#include "libcore/os/clock.hpp"

#include <algorithm>
#include <sched.h>

namespace notifyd::worker {

/// A worker that waits without sleeping must offer its CPU, since the client that it waits for may
/// want that very one. But a process that never sleeps keeps it for a whole time slice, where a
/// sleeping worker would have been woken at once. So after that has happened, it pays to sleep.
class Yielder {
public:
    bool pays(std::int64_t now_ns) const { return now_ns >= crowded_until_ns_; }

    /// Returns the time afterwards.
    std::int64_t yield(std::int64_t now_ns) {
        sched_yield();
        const std::int64_t after_ns = os::monotonic_ns();
        if (after_ns - now_ns > lost_slice_ns) {
            // One may be chance. Each further one soon after the last keeps it away for longer.
            const bool again = after_ns < crowded_until_ns_ + recent_ns;
            away_ns_ = again ? std::min(4 * away_ns_, longest_away_ns) : lost_slice_ns;
            crowded_until_ns_ = after_ns + away_ns_;
        }
        return after_ns;
    }

private:
    static constexpr std::int64_t lost_slice_ns = 1'000'000;
    static constexpr std::int64_t recent_ns = 20'000'000;
    static constexpr std::int64_t longest_away_ns = 500'000'000;

    std::int64_t crowded_until_ns_ = 0;
    std::int64_t away_ns_ = lost_slice_ns;
};

} // namespace notifyd::worker
