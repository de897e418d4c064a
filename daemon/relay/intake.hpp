#pragma once

#include "daemon/relay/coverage.hpp"
#include "daemon/sql/encoding.hpp"
#include "libcore/queue/feed.hpp"
#include "protocol/pg/notification.hpp"

namespace notifyd::relay {

/// Turns what the upstream sends into whole commits for the queue. What cannot be delivered becomes
/// a gap, in its place among the others.
class Intake {
public:
    Intake(const queue::Queue& queue, queue::Feed& feed, const config::Relay& settings)
        : feed_{feed}, database_{settings.database}, coverage_{settings},
          max_commit_bytes_{queue.max_commit_bytes()} {}

    void set_limits(const config::Config& config);
    void set_encoding(const sql::Encoding& encoding) { encoding_ = &encoding; }

    /// Its texts are in the upstream's encoding. A commit that outgrows the largest append is cut.
    void add(const pg::Notification& raw);
    /// Hands all since the last call to the feed, as one commit.
    void end_commit();
    bool in_commit() const { return !frames_.empty(); }

    std::uint64_t notifications() const { return notifications_; }
    std::uint64_t undeliverable() const { return undeliverable_; }

private:
    void add_checked(const pg::Notification& notification);
    void add_gap(std::string_view channel, std::string_view why);
    void make_room(std::string_view channel, std::size_t frame_bytes);

    queue::Feed& feed_;
    std::string database_;
    Coverage coverage_;
    const sql::Encoding* encoding_ = &sql::Encoding::utf8();
    std::size_t max_commit_bytes_;
    std::size_t max_channel_bytes_ = 0;
    std::size_t max_payload_bytes_ = 0;

    Buffer frames_; ///< NotificationResponses. A gap is one too, with another type, and its reason for a
                    ///< payload.
    std::string last_channel_;
    std::size_t run_bytes_ = 0;
    std::size_t queue_bytes_ = 0;
    Buffer channel_text_;
    Buffer payload_text_;
    std::uint64_t notifications_ = 0;
    std::uint64_t undeliverable_ = 0;
    std::int64_t next_warning_ms_ = 0;
};

} // namespace notifyd::relay
