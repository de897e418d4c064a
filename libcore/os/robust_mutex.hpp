#pragma once

#include <chrono>
#include <pthread.h>

namespace notifyd::os {

/// A mutex in shared memory that passes to the next taker when its holder dies. What it guards must
/// be whole after every single store, since nothing is repaired.
class RobustMutex {
public:
    RobustMutex();
    RobustMutex(const RobustMutex&) = delete;
    RobustMutex& operator=(const RobustMutex&) = delete;

    [[nodiscard]] bool try_lock_for(std::chrono::milliseconds patience);
    void unlock() { pthread_mutex_unlock(&mutex_); }

private:
    pthread_mutex_t mutex_{};
};

} // namespace notifyd::os
