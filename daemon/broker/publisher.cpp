#include "daemon/broker/publisher.hpp"

#include "libcore/os/crash_point.hpp"

namespace notifyd::broker {

Publisher::Ticket Publisher::add(std::string_view database, const PendingNotifications& commit) {
    commit.for_each([&](std::string_view channel, std::string_view frame) {
        std::memcpy(batch_.add(database, channel, frame.size()), frame.data(), frame.size());
    });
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
