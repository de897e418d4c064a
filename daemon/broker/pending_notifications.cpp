#include "daemon/broker/pending_notifications.hpp"

namespace notifyd::broker {

void PendingNotifications::fold(std::string_view database, std::size_t offset) {
    if (entries_.empty()) {
        insert(0);
    }
    const std::string_view previous =
        pg::decode_notification(frames_.data() + entries_.back().offset).channel;
    if (!insert(offset)) {
        frames_.truncate(offset);
        return;
    }
    const std::string_view channel = pg::decode_notification(frames_.data() + offset).channel;
    queue_bytes_ +=
        frames_.size() - offset + (channel == previous ? 0 : queue::Batch::overhead_bytes(database, channel));
}

bool PendingNotifications::insert(std::size_t offset) {
    if (2 * entries_.size() >= slots_.size()) {
        slots_.assign(std::max<std::size_t>(64, 4 * slots_.size()), 0);
        for (std::uint32_t index = 0; index < entries_.size(); ++index) {
            slot_for(entries_[index]) = index + 1;
        }
    }
    const Entry entry{static_cast<std::uint32_t>(offset),
                      static_cast<std::uint32_t>(NameHash{}(frame_at(offset)))};
    std::uint32_t& slot = slot_for(entry);
    if (slot != 0) {
        return false;
    }
    entries_.push_back(entry);
    slot = static_cast<std::uint32_t>(entries_.size());
    return true;
}

std::uint32_t& PendingNotifications::slot_for(Entry entry) {
    for (std::size_t probe = entry.hash;; ++probe) {
        std::uint32_t& slot = slots_[probe & (slots_.size() - 1)];
        if (slot == 0 || (entries_[slot - 1].hash == entry.hash &&
                          frame_at(entries_[slot - 1].offset) == frame_at(entry.offset))) {
            return slot;
        }
    }
}

void PendingNotifications::rollback_to(Mark mark) {
    for (; !entries_.empty() && entries_.back().offset >= mark.frame_bytes; entries_.pop_back()) {
        slot_for(entries_.back()) = 0;
    }
    frames_.truncate(mark.frame_bytes);
    queue_bytes_ = mark.queue_bytes;
}

} // namespace notifyd::broker
