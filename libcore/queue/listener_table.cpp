#include "libcore/queue/listener_table.hpp"

namespace notifyd::queue {

std::optional<ListenerTable::Slot> ListenerTable::acquire() {
    if (free_.empty()) {
        if (used_ == positions_.size()) {
            return std::nullopt;
        }
        free_.push_back(used_++);
    }
    const Slot slot = free_.back();
    free_.pop_back();
    positions_[slot].store(following, std::memory_order_relaxed);
    member_.set(Gauge::listeners, size());
    return slot;
}

void ListenerTable::release(Slot slot) {
    follow(slot);
    free_.push_back(slot);
    member_.set(Gauge::listeners, size());
}

void ListenerTable::rescan() {
    oldest_ = following;
    for (Slot slot = 0; slot < used_; ++slot) {
        oldest_ = std::min(oldest_, position(slot));
    }
}

} // namespace notifyd::queue
