#include "libcore/os/robust_mutex.hpp"

#include "libcore/base/require.hpp"
#include "libcore/os/clock.hpp"

#include <cerrno>

namespace notifyd::os {

RobustMutex::RobustMutex() {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    require(pthread_mutex_init(&mutex_, &attributes) == 0, "the system has robust mutexes");
    pthread_mutexattr_destroy(&attributes);
}

bool RobustMutex::try_lock_for(std::chrono::milliseconds patience) {
    // It is held for one memcpy, which is usually shorter than going to sleep.
    constexpr int spins = 200;
    int result = EBUSY;
    for (int spin = 0; spin < spins && result == EBUSY; ++spin) {
        result = pthread_mutex_trylock(&mutex_);
    }
    if (result == EBUSY) {
        const std::int64_t until_ns =
            read_clock_ns(CLOCK_REALTIME) + std::chrono::nanoseconds{patience}.count();
        const timespec until{until_ns / 1'000'000'000, until_ns % 1'000'000'000};
        result = pthread_mutex_timedlock(&mutex_, &until);
    }
    if (result == EOWNERDEAD) {
        result = pthread_mutex_consistent(&mutex_);
    }
    require(result == 0 || result == ETIMEDOUT, "the queue's mutex is usable");
    return result == 0;
}

} // namespace notifyd::os
