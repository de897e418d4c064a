#include "daemon/worker/idler.hpp"

#include "libcore/os/clock.hpp"

#include <sched.h>

namespace notifyd::worker {
namespace {

constexpr std::int64_t poll_ns = 50'000;
/// A gap that was slept through includes the time to wake.
constexpr std::int64_t short_gap_ns = 2 * poll_ns;
constexpr int gaps_before_polling = 8;

} // namespace

bool Idler::wait() {
    const std::int64_t start_ns = os::monotonic_ns();
    if (short_gaps_ >= gaps_before_polling && poll_until(start_ns + poll_ns)) {
        short_gaps_ = 2 * gaps_before_polling;
        return false;
    }
    const bool sleeps = broker_.try_sleep();
    if (sleeps) {
        io_.run_one();
        short_gaps_ = os::monotonic_ns() - start_ns < short_gap_ns
                          ? std::min(short_gaps_ + 1, gaps_before_polling)
                          : short_gaps_ / 2;
    }
    io_.poll();
    return sleeps;
}

bool Idler::poll_until(std::int64_t end_ns) {
    do {
        if (broker_.has_work() || io_.poll() != 0) {
            return true;
        }
        sched_yield(); // The client that it waits for may want this very CPU.
    } while (os::monotonic_ns() < end_ns);
    return false;
}

} // namespace notifyd::worker
