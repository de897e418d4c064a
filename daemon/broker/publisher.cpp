#include "daemon/broker/publisher.hpp"

#include "libcore/os/crash_point.hpp"
#include "protocol/pg/notification.hpp"

namespace notifyd::broker {

Publisher::Ticket Publisher::add(std::string_view database, std::string_view frames) {
    while (!frames.empty()) {
        const std::size_t bytes = pg::frame_bytes(frames.data());
        std::memcpy(batch_.add(database, pg::decode_notification(frames.data()).channel, bytes),
                    frames.data(), bytes);
        frames.remove_prefix(bytes);
    }
    batch_.end_commit();
    return appended_ + 1;
}

bool Publisher::append() {
    if (batch_.empty()) {
        return true;
    }
    stalled_ = stalled_ || !writer_.append(batch_);
    if (stalled_) {
        return false;
    }
    os::crash_point("append-before-acknowledging");
    unheard_.note(queue_, batch_);
    batch_.clear();
    ++appended_;
    if (!waiting_.empty()) {
        for (Peer* const peer : std::exchange(waiting_, {})) {
            peer->wake();
        }
    }
    return true;
}

void Publisher::resume() {
    stalled_ = false;
    append();
}

} // namespace notifyd::broker
