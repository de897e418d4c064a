#include "daemon/cluster/collector.hpp"

#include <fmt/format.h>

namespace notifyd::cluster {
namespace {

using queue::Gauge;
using queue::Position;

queue::Interest want_everything(const queue::Member& member) {
    queue::Interest interest{member};
    interest.add("", true);
    return interest;
}

} // namespace

Collector::Collector(const queue::Member& member, const State& state, Outbox& outbox,
                     std::uint64_t max_backlog_bytes)
    : member_{member}, state_{state}, outbox_{outbox}, max_backlog_bytes_{max_backlog_bytes},
      interest_{want_everything(member)}, reader_{member, outbox.now().collected} {
    if (reader_.position() != outbox_.now().collected) {
        outbox_.abandon(reader_.position(), "the queue was overwritten while the cluster's helper was down");
    }
    reader_.raise_pin(Position::never());
}

void Collector::collect() {
    if (!behind()) {
        return;
    }
    const auto visit = [&](const queue::Run& run) {
        if (run.position < outbox_.now().collected) {
            return; // A later run of an append that has been dealt with.
        }
        member_.beat();
        if (run.header.origin == queue::Origin::client) {
            pack(run.position, run.append_end());
        } else {
            outbox_.pass(run.append_end());
        }
    };
    reader_.read(visit, Position::never);
}

void Collector::pack(Position start, Position end) {
    writer_.start();
    for (Position at = start; at < end;) {
        const queue::Run run = member_.queue().run_at(at);
        writer_.add({run.key, run.body, run.header.notifications, run.header.commits});
        at = run.end();
    }
    const std::string_view parcel = writer_.finish();
    if (!outbox_.fits_memory(parcel.size()) &&
        shed(outbox_.bytes() - outbox_.file_bytes() + parcel.size(), end)) {
        return;
    }
    try {
        outbox_.add(parcel, end);
    } catch (const std::system_error& failure) {
        outbox_.abandon(end, fmt::format("{} in state_directory", failure.what()));
    }
}

bool Collector::shed(std::uint64_t more_bytes, Position collected) {
    const queue::Queue& queue = member_.queue();
    publish_gauges();
    member_.set(Gauge::most_owed_bytes, outbox_.file_bytes() + more_bytes);
    const std::uint64_t limit = queue.backlog_limit(max_backlog_bytes_, state_.file().free_disk_bytes());
    if (queue.total(Gauge::spilled_bytes) + more_bytes <= limit) {
        return false;
    }
    if (const unsigned worst = queue.most_owed(member_.index()); worst != member_.index()) {
        member_.signal(worst, queue::Reason::shed);
        return false;
    }
    if (outbox_.file_bytes() + more_bytes == 0) {
        return false;
    }
    outbox_.abandon(collected,
                    fmt::format("the backlog has reached {} bytes, which is max_backlog_bytes or half "
                                "of the free disk",
                                limit));
    return true;
}

void Collector::publish_gauges() const {
    for (const Gauge gauge : {Gauge::backlog_bytes, Gauge::spilled_bytes, Gauge::most_owed_bytes}) {
        member_.set(gauge, outbox_.file_bytes());
    }
}

} // namespace notifyd::cluster
