#include "daemon/relay/intake.hpp"

#include "libcore/base/error.hpp"
#include "libcore/base/text.hpp"
#include "libcore/os/clock.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::relay {
namespace {

using queue::Batch;
using queue::RunKind;

constexpr char gap_type = 'G';

} // namespace

void Intake::set_limits(const config::Config& config) {
    max_channel_bytes_ = config.max_channel_bytes;
    max_payload_bytes_ = config.max_payload_bytes;
}

void Intake::add(const pg::Notification& raw) {
    std::optional<std::string_view> channel;
    try {
        channel = encoding_->to_utf8(raw.channel, channel_text_);
        if (coverage_.contains(*channel)) {
            add_checked({raw.sender, *channel, encoding_->to_utf8(raw.payload, payload_text_)});
        }
    } catch (const Error& error) {
        // Nobody listens to a name that is not text, but somebody may listen to a prefix of it.
        if (channel || coverage_.contains(raw.channel)) {
            add_gap(channel.value_or(raw.channel), error.message);
        }
    }
}

void Intake::add_checked(const pg::Notification& notification) {
    const std::string_view channel = notification.channel;
    const std::size_t bytes = notification.frame_bytes();
    if (channel.empty() || channel.size() > max_channel_bytes_) {
        add_gap(channel, "its channel's name is empty or longer than max_channel_bytes");
    } else if (notification.payload.size() > max_payload_bytes_) {
        add_gap(channel, "its payload is longer than max_payload_bytes");
    } else if (bytes + Batch::overhead_bytes(database_, channel) > max_commit_bytes_) {
        add_gap(channel, "it is larger than a quarter of queue_bytes");
    } else {
        make_room(channel, bytes);
        pg::encode(notification, frames_.extend(bytes));
        ++notifications_;
    }
}

void Intake::add_gap(std::string_view channel, std::string_view why) {
    channel = channel.substr(0, queue::max_key_bytes - queue::max_database_bytes - 1);
    const std::string reason = fmt::format("a message from PostgreSQL cannot be delivered: {}", why);
    const pg::Notification gap{0, channel, reason};
    last_channel_.clear();
    make_room(channel, gap.frame_bytes());
    last_channel_.clear();
    char* const frame = frames_.extend(gap.frame_bytes());
    pg::encode(gap, frame);
    frame[0] = gap_type;
    ++undeliverable_;
    if (os::coarse_ms() >= next_warning_ms_) {
        next_warning_ms_ = os::coarse_ms() + 1000;
        spdlog::warn("closing the listeners of \"{}\": {}", printable(channel), reason);
    }
}

/// Counts runs as a Batch will make them.
void Intake::make_room(std::string_view channel, std::size_t frame_bytes) {
    const std::size_t overhead = Batch::overhead_bytes(database_, channel);
    bool joins =
        !channel.empty() && channel == last_channel_ && run_bytes_ + frame_bytes <= Batch::max_run_bytes;
    if (queue_bytes_ + frame_bytes + (joins ? 0 : overhead) > max_commit_bytes_) {
        end_commit();
        joins = false;
    }
    queue_bytes_ += frame_bytes + (joins ? 0 : overhead);
    run_bytes_ = frame_bytes + (joins ? run_bytes_ : 0);
    last_channel_ = channel;
}

void Intake::end_commit() {
    if (frames_.empty()) {
        return;
    }
    Batch& batch = feed_.batch_for(queue_bytes_);
    for (const char* frame = frames_.data(); frame != frames_.data() + frames_.size();) {
        const std::size_t bytes = pg::frame_bytes(frame);
        const pg::Notification entry = pg::decode_notification(frame);
        if (frame[0] == gap_type) {
            batch.add_gap(RunKind::channel_gap, queue::make_key(database_, entry.channel), entry.payload);
        } else {
            std::memcpy(batch.add(database_, entry.channel, bytes), frame, bytes);
        }
        frame += bytes;
    }
    batch.end_commit();
    frames_.clear();
    last_channel_.clear();
    queue_bytes_ = 0;
}

} // namespace notifyd::relay
