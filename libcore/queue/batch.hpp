#pragma once

#include "libcore/base/buffer.hpp"
#include "libcore/queue/queue.hpp"

namespace notifyd::queue {

/// Whole commits waiting for one append, already laid out as they will be in the ring.
class Batch {
public:
    /// A run grows to this at most, unless it is one frame. That bounds what a pinned listener copies.
    static constexpr std::size_t max_run_bytes = 32 << 10;

    explicit Batch(const Queue& queue, Origin origin = Origin::client) : queue_{queue}, origin_{origin} {}

    /// What a run adds to its frames.
    static std::size_t overhead_bytes(std::string_view database, std::string_view channel) {
        return sizeof(RunHeader) + database.size() + 1 + channel.size();
    }

    /// Returns where to write one NotificationResponse frame of `frame_bytes`.
    char* add(std::string_view database, std::string_view channel, std::size_t frame_bytes) {
        if (!extends_last_run(database, channel, frame_bytes)) {
            start_run(database, channel);
        }
        last().body_bytes += static_cast<std::uint32_t>(frame_bytes);
        ++last().notifications;
        ++notifications_;
        return bytes_.extend(frame_bytes);
    }
    /// Follows one or more add().
    void end_commit() {
        ++last().commits;
        ++commits_;
    }
    /// Adds a run that another queue has laid out, and returns where its copy of `frames` is.
    char* add_run(std::string_view key, std::string_view frames, std::uint16_t notifications,
                  std::uint16_t commits);
    /// Tells the listeners of a key, by closing them, that they have missed something.
    void add_gap(RunKind kind, std::string_view key, std::string_view reason);
    void clear();

    bool empty() const { return bytes_.empty(); }
    std::size_t size() const { return bytes_.size(); }
    std::string_view bytes() const { return bytes_.view(); }
    std::uint64_t commits() const { return commits_; }
    std::uint64_t notifications() const { return notifications_; }

    /// Offers each run, with positions counted from the batch's start, until `accept` returns true.
    template <class Accept>
    bool any_run(Accept accept) const {
        for (Position at; at.bytes() < size();) {
            const Run run{bytes_.data() + at.bytes(), at};
            if (accept(run)) {
                return true;
            }
            at = run.end();
        }
        return false;
    }

private:
    RunHeader& last() { return *reinterpret_cast<RunHeader*>(bytes_.data() + last_offset_); }
    [[gnu::always_inline]] bool extends_last_run(std::string_view database, std::string_view channel,
                                                 std::size_t frame_bytes) {
        if (empty() || last().body_bytes + frame_bytes > max_run_bytes ||
            last().kind != RunKind::notifications ||
            last().key_bytes != database.size() + 1 + channel.size()) {
            return false;
        }
        const char* const key = bytes_.data() + last_offset_ + sizeof(RunHeader);
        return same_bytes(key + database.size() + 1, channel) && key[database.size()] == '\0' &&
               same_bytes(key, database);
    }
    void start_run(std::string_view database, std::string_view channel);
    char* start_run(RunKind kind, std::size_t key_bytes);
    char* add_whole(RunKind kind, std::string_view key, std::string_view body);

    const Queue& queue_;
    Origin origin_;
    Buffer bytes_;
    std::size_t last_offset_ = 0;
    std::uint64_t commits_ = 0;
    std::uint64_t notifications_ = 0;
};

} // namespace notifyd::queue
