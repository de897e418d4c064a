#include "libcore/queue/member.hpp"

#include "libcore/os/crash_point.hpp"

namespace notifyd::queue {

void Member::signal(unsigned process, Reason reason) const {
    if (queue_.slot(process).signals.raise(reason)) {
        os::crash_point("signal-before-doorbell");
        queue_.doorbell(process).ring();
        count(Counter::doorbells_rung);
    } else if (process != index_) {
        count(Counter::signals_coalesced);
    }
}

std::unique_lock<os::RobustMutex> Member::lock() const {
    while (!queue_.header().lock.try_lock_for(std::chrono::milliseconds{50})) {
        beat();
    }
    return {queue_.header().lock, std::adopt_lock};
}

} // namespace notifyd::queue
