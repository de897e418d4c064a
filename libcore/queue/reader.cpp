#include "libcore/queue/reader.hpp"

namespace notifyd::queue {

Reader::Reader(const Member& member) : member_{member}, queue_{member.queue()} {
    // Under the lock, no writer is between measuring its room and publishing.
    const auto lock = member_.lock();
    member_.slot().position.store(queue_.head());
}

Reader::Reader(const Member& member, Position from) : member_{member}, queue_{member.queue()} {
    const auto lock = member_.lock();
    member_.slot().position.store(from >= queue_.history_start() ? from : queue_.head());
}

void Reader::raise_pin(Position pin) {
    if (pin != member_.slot().oldest_pin.load()) {
        member_.slot().oldest_pin.store(pin);
        offer_room();
    }
}

bool Reader::pin_history(Position start) {
    const auto lock = member_.lock();
    // What a waiting writer is about to overwrite counts as gone, or resumes could starve it.
    const bool contested = queue_.header().someone_waits.load() &&
                           queue_.head().since(start) > queue_.ring_bytes() - queue_.max_commit_bytes();
    if (start < queue_.history_start() || contested) {
        return false;
    }
    std::atomic<Position>& pin = member_.slot().oldest_pin;
    pin.store(std::min(pin.load(), start));
    return true;
}

void Reader::offer_room() {
    std::atomic<bool>& someone_waits = queue_.header().someone_waits;
    if (!someone_waits.load() || !someone_waits.exchange(false)) {
        return;
    }
    os::crash_point("read-before-room");
    for (unsigned process = 0; process < queue_.processes(); ++process) {
        if (queue_.slot(process).waiting.exchange(false)) {
            member_.signal(process, Reason::room);
        }
    }
}

} // namespace notifyd::queue
