#include "daemon/broker/unheard.hpp"

#include "libcore/os/clock.hpp"
#include "libcore/queue/interest.hpp"

namespace notifyd::broker {

void Unheard::note(const queue::Queue& queue, const queue::Batch& appended) {
    appended.any_run([&](const queue::Run& run) {
        for (unsigned worker = 0; worker < queue.workers(); ++worker) {
            if (queue::may_want(queue, worker, run)) {
                return false;
            }
        }
        Channel& channel = channels_[run.header.hash % channels_.size()];
        if (channel.key != run.key) {
            channel.key = run.key;
            channel.notifications = 0;
        }
        channel.notifications += run.header.notifications;
        channel.last_ms = os::coarse_ms();
        return false;
    });
}

} // namespace notifyd::broker
