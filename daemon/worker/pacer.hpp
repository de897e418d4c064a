#pragma once

#include "daemon/worker/yielder.hpp"
#include "libcore/queue/position.hpp"

#include <algorithm>

namespace notifyd::worker {

/// A send costs about the same whatever its size. So where commits come microseconds apart, rounds of
/// writes to listeners are kept a little apart, and carry more. It stops when waiting gains nothing,
/// as when the publisher itself waits for the delivery.
class Pacer {
public:
    explicit Pacer(const Yielder& yielder) : yielder_{yielder} {}

    /// Whether to begin writing to the listeners that wait.
    bool allows(queue::Position head) {
        const std::int64_t now_ns = os::monotonic_ns();
        if (rounds_unpaced_ > 0) {
            --rounds_unpaced_;
        } else if (now_ns < last_round_ns_ + spacing_ns && yielder_.pays(now_ns)) {
            head_when_held_ = std::min(head_when_held_, head);
            return false;
        } else if (head == head_when_held_) {
            rounds_unpaced_ = ++vain_waits_ < vain_waits_to_stop ? 0 : rounds_between_tries;
        } else if (head_when_held_ != queue::Position::never()) {
            vain_waits_ = 0;
        }
        head_when_held_ = queue::Position::never();
        last_round_ns_ = now_ns;
        return true;
    }

private:
    static constexpr std::int64_t spacing_ns = 30'000;
    static constexpr std::uint64_t vain_waits_to_stop = 8;
    static constexpr int rounds_between_tries = 200;

    const Yielder& yielder_;
    std::int64_t last_round_ns_ = 0;
    queue::Position head_when_held_ = queue::Position::never();
    std::uint64_t vain_waits_ = 0;
    int rounds_unpaced_ = 0;
};

} // namespace notifyd::worker
