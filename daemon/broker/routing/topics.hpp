#pragma once

#include "daemon/broker/routing/topic_index.hpp"
#include "libcore/queue/interest.hpp"

#include <functional>

namespace notifyd::routing {

/// Owns a worker's topics and their storage, and keeps its interest map in step with them.
/// Topics are trimmed and freed only in tidy(), so pointers and cursors hold in between.
class Topics {
public:
    Topics(const queue::Member& member, std::string spill_directory)
        : queue_{member.queue()}, interest_{member}, file_{std::move(spill_directory)}, live_{queue_} {}

    const TopicIndex& live() const { return live_; }
    bool is_live(const Topic& topic) const { return topic.index == &live_; }
    const std::list<Topic>& all() const { return all_; }
    const SpillFile& file() const { return file_; }

    /// Finds or creates a topic. One that still has no feed at the next tidy() goes away.
    Topic& obtain(std::string_view key, bool prefix) { return obtain(live_, key, prefix); }
    Topic& obtain(TopicIndex& index, std::string_view key, bool prefix);

    void push(Topic& topic, const Record& record) {
        topic.log.push(record);
        topic.notifications += record.notifications;
        log_bytes_ += record.bytes;
        ring_floor_ = std::min(ring_floor_, record.position);
        if (topic.log.in_ring().size() >> topic.trim_at_log2 != 0) {
            mark_untidy(topic);
        }
    }
    void detach(Feed& feed);
    void mark_untidy(Topic& topic) {
        if (!std::exchange(topic.untidy, true)) {
            untidy_.push_back(&topic);
        }
    }
    void tidy();
    /// Called from tidy() for each live topic whose last listener has left.
    void on_removed(std::function<void(const Topic&)> observer) { on_removed_ = std::move(observer); }
    /// Makes the next tidy() trim every log as far as it can.
    void mark_all_untidy();

    /// Frame bytes in all logs.
    std::uint64_t log_bytes() const { return log_bytes_; }
    std::uint64_t spilled_bytes() const { return file_.used_bytes() + unwritten_bytes_; }
    std::uint64_t ring_bytes_before(Position limit) const;
    /// No log refers to the ring before this.
    Position ring_floor() const { return ring_floor_; }
    /// Needs tidy logs, since a record that all have passed may have been overwritten.
    void spill(Position limit);

private:
    void trim(Topic& topic);
    void remove(Topic& topic);

    const queue::Queue& queue_;
    queue::Interest interest_;
    SpillFile file_;
    Buffer staging_;
    std::list<Topic> all_;
    TopicIndex live_;
    std::vector<Topic*> untidy_;
    std::function<void(const Topic&)> on_removed_;
    std::uint64_t log_bytes_ = 0;
    std::uint64_t unwritten_bytes_ = 0;
    Position ring_floor_ = Position::never();
};

} // namespace notifyd::routing
