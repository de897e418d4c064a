#pragma once

#include "libcore/os/clock.hpp"

#include <algorithm>
#include <sched.h>
#include <utility>

namespace notifyd::worker {

/// A worker that waits without sleeping must offer its CPU, since the client that it waits for may
/// want that very one. But a process that never sleeps keeps it for a whole time slice, where a
/// sleeping worker would have been woken at once. So after that has happened, it pays to sleep,
/// unless several clients are active: then sleeping splits their requests into more wake-ups than it saves.
class Yielder {
public:
    bool pays(std::int64_t now_ns) const { return now_ns >= crowded_until_ns_; }

    void note_served(const void* client) {
        several_clients_ |= std::exchange(last_client_, client) != client;
    }

    /// Returns the time afterwards.
    std::int64_t yield(std::int64_t now_ns) {
        if (std::exchange(several_clients_, false)) {
            shared_until_ns_ = now_ns + recent_ns;
        }
        sched_yield();
        const std::int64_t after_ns = os::monotonic_ns();
        if (after_ns - now_ns > lost_slice_ns && after_ns > shared_until_ns_) {
            // One may be chance. Each further one soon after the last keeps it away for longer.
            const bool again = after_ns < crowded_until_ns_ + recent_ns;
            away_ns_ = again ? std::min(8 * away_ns_, longest_away_ns) : lost_slice_ns;
            crowded_until_ns_ = after_ns + away_ns_;
        }
        return after_ns;
    }

private:
    static constexpr std::int64_t lost_slice_ns = 1'000'000;
    static constexpr std::int64_t recent_ns = 20'000'000;
    static constexpr std::int64_t longest_away_ns = 500'000'000;

    const void* last_client_ = nullptr;
    bool several_clients_ = false;
    std::int64_t shared_until_ns_ = 0;
    std::int64_t crowded_until_ns_ = 0;
    std::int64_t away_ns_ = lost_slice_ns;
};

} // namespace notifyd::worker
