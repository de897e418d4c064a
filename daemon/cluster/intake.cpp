#include "daemon/cluster/intake.hpp"

#include "libcore/os/crash_point.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::cluster {

static_assert(max_run_bytes == queue::Batch::max_run_bytes &&
                  max_database_bytes == queue::max_database_bytes &&
                  max_database_bytes + 1 + max_channel_bytes == queue::max_key_bytes,
              "runs pass between queues as they are; changing these limits needs a new format_version");

Intake::Intake(const queue::Member& member, Shared& shared, const Numbering& numbering)
    : queue_{member.queue()}, shared_{shared}, numbering_{numbering}, writer_{member},
      batch_{queue_, queue::Origin::cluster} {
    const std::optional<queue::Position> from = shared_.incoming.proposal();
    if (!from) {
        return;
    }
    if (*from < member.slot().tail()) {
        // The evidence is gone, so the commits may come twice. The gap keeps any listener from having both.
        add_gap("the cluster's helper was down for too long");
    } else if (appended_since(*from)) {
        shared_.incoming.confirm();
    } else {
        shared_.incoming.withdraw();
    }
}

bool Intake::appended_since(queue::Position from) const {
    for (const queue::Position head = queue_.head(); from < head; from = queue_.run_at(from).append_end()) {
        if (queue_.run_at(from).header.origin == queue::Origin::cluster) {
            return true;
        }
    }
    return false;
}

std::size_t Intake::queue_bytes_of(std::span<const ParcelRun> runs) {
    std::size_t bytes = 0;
    for (const ParcelRun& run : runs) {
        bytes += sizeof(queue::RunHeader) + run.key.size() + run.frames.size();
    }
    return bytes;
}

bool Intake::has_room_for(std::size_t queue_bytes) const {
    return batch_.empty() ||
           batch_.size() + queue_bytes <= std::min<std::size_t>(512 << 10, queue_.max_commit_bytes());
}

void Intake::add(std::span<const ParcelRun> runs) {
    for (const ParcelRun& run : runs) {
        numbering_.mask_senders(
            {batch_.add_run(run.key, run.frames, run.notifications, run.commits), run.frames.size()});
    }
}

void Intake::add_gap(std::string_view reason) {
    spdlog::error("closing all listeners, because notifications from other nodes were lost: {}", reason);
    shared_.events.add(Event::gaps);
    batch_.add_gap(queue::RunKind::prefix_gap, "", reason);
}

bool Intake::commit(const Incoming& incoming) {
    if (batch_.empty()) {
        shared_.incoming.set(incoming);
        return true;
    }
    shared_.incoming.propose(incoming, queue_.head());
    os::crash_point("cluster-proposed");
    if (!writer_.append(batch_)) {
        shared_.incoming.withdraw();
        return false;
    }
    os::crash_point("cluster-appended");
    shared_.incoming.confirm();
    batch_.clear();
    return true;
}

} // namespace notifyd::cluster
