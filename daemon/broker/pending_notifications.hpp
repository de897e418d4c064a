#pragma once

#include "libcore/queue/batch.hpp"
#include "protocol/pg/notification.hpp"

namespace notifyd::broker {

/// A transaction's notifications as finished frames, with duplicates folded.
class PendingNotifications {
public:
    struct Mark {
        std::uint32_t frame_bytes = 0;
        std::uint32_t queue_bytes = 0;
    };

    void add(std::string_view database, const pg::Notification& notification) {
        const std::size_t offset = frames_.size();
        pg::encode(notification, frames_.extend(notification.frame_bytes()));
        if (offset == 0) { // Most transactions have no second one, and need no table.
            first_channel_bytes_ = notification.channel.size();

            queue_bytes_ = frames_.size() + queue::Batch::overhead_bytes(database, notification.channel);
        } else {
            fold(database, offset);
        }
    }

    bool empty() const { return frames_.empty(); }
    /// Gives `visit` the channel and the frame of each. There must be one.
    template <class Visit>
    void for_each(Visit visit) const {
        if (entries_.empty()) {
            visit(std::string_view{frames_.data() + pg::channel_offset, first_channel_bytes_},
                  frames_.view());
        }
        for (const Entry entry : entries_) {
            visit(pg::decode_notification(frames_.data() + entry.offset).channel, frame_at(entry.offset));
        }
    }
    /// About what they will take in the ring.
    std::size_t queue_bytes() const { return queue_bytes_; }
    std::size_t memory_bytes() const {
        return frames_.capacity() + 8 * entries_.capacity() + 4 * slots_.capacity();
    }

    Mark mark() const {
        return {static_cast<std::uint32_t>(frames_.size()), static_cast<std::uint32_t>(queue_bytes_)};
    }
    void rollback_to(Mark mark);
    void clear() {
        frames_.clear();
        entries_.clear();
        slots_.clear();
        queue_bytes_ = 0;
    }

private:
    struct Entry {
        std::uint32_t offset;
        std::uint32_t hash;
    };

    std::string_view frame_at(std::size_t offset) const {
        return {frames_.data() + offset, pg::frame_bytes(frames_.data() + offset)};
    }
    void fold(std::string_view database, std::size_t offset);
    /// Returns false if an equal frame is there already.
    bool insert(std::size_t offset);
    /// The slot that holds an equal frame, or the empty one where it would go.
    std::uint32_t& slot_for(Entry entry);

    Buffer frames_;
    std::size_t queue_bytes_ = 0;
    std::size_t first_channel_bytes_ = 0;
    std::vector<Entry> entries_;
    /// Open addressing: 1 + an index into entries_, or 0. Removing the newest first leaves no holes.
    std::vector<std::uint32_t> slots_;
};

} // namespace notifyd::broker
