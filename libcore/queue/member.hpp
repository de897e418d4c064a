#pragma once

#include "libcore/queue/queue.hpp"

#include <mutex>

namespace notifyd::queue {

/// One process's place in the queue: its signal word, its statistics and its use of the lock.
/// A Writer, a Reader and an Interest are built on it.
class Member {
public:
    Member(Queue& queue, unsigned index) : queue_{queue}, index_{index}, slot_{queue.slot(index)} {}

    Queue& queue() const { return queue_; }
    unsigned index() const { return index_; }
    ProcessSlot& slot() const { return slot_; }

    void count(Counter counter, std::uint64_t amount = 1) const { slot_.counters.add(counter, amount); }
    void set(Gauge gauge, std::uint64_t value) const { slot_.gauges.set(gauge, value); }
    void beat() const {
        slot_.heartbeat.store(slot_.heartbeat.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }

    void signal(unsigned process, Reason reason) const;
    Reasons take_signals() const { return slot_.signals.take(); }
    /// After true, the next signal rings the doorbell.
    [[nodiscard]] bool try_sleep() const { return slot_.signals.try_sleep(); }
    const os::Doorbell& doorbell() const { return queue_.doorbell(index_); }

    /// Keeps the heartbeat going while it waits, so that only a stuck holder is taken for hung.
    [[nodiscard]] std::unique_lock<os::RobustMutex> lock() const;

private:
    Queue& queue_;
    unsigned index_;
    ProcessSlot& slot_;
};

} // namespace notifyd::queue
