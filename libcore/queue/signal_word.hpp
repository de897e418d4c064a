#pragma once

#include <atomic>
#include <cstdint>

namespace notifyd::queue {

enum class Reason : std::uint32_t {
    notify = 1,   ///< The queue may hold something for you.
    catch_up = 2, ///< You hold old pages: read on, or spill.
    room = 4,     ///< Pages were freed while you waited for some.
    shed = 8,     ///< The backlog is over its limit, and the listener owed the most is yours.
    stop = 16,
};

struct Reasons {
    std::uint32_t bits = 0;
    bool has(Reason reason) const { return (bits & static_cast<std::uint32_t>(reason)) != 0; }
};

/// Zero means "asleep, and nobody has rung". So any number of signals cost one doorbell per sleep.
/// Crash: a sender killed between raise() and the doorbell leaves the word non-zero and the receiver
/// asleep. The supervisor therefore rings everyone after a death.
class SignalWord {
public:
    /// Returns whether the caller must ring the doorbell.
    [[nodiscard]] bool raise(Reason reason) {
        return word_.fetch_or(static_cast<std::uint32_t>(reason)) == 0;
    }

    /// The receiver calls this before it looks at the queue, so that a later append signals anew.
    Reasons take() { return {word_.load() == awake ? 0 : word_.exchange(awake) & ~awake}; }

    /// Fails if a signal came since take().
    [[nodiscard]] bool try_sleep() {
        std::uint32_t expected = awake;
        return word_.compare_exchange_strong(expected, 0);
    }

    bool has_signal() const { return (word_.load() & ~awake) != 0; }

    /// Forgets what a dead predecessor was told.
    void reset() { word_.store(awake); }

private:
    static constexpr std::uint32_t awake = 1U << 31;
    std::atomic<std::uint32_t> word_{0};
};

} // namespace notifyd::queue
