#include "daemon/broker/routing/replayer.hpp"

namespace notifyd::routing {
namespace {

constexpr std::size_t runs_per_step = 16'384;

} // namespace

void Replayer::add(Subscription& subscription, Position first_run) {
    Scan& scan = scans_[1 - running_];
    scan.start = std::min(scan.start, first_run);
    scan.end = std::max(scan.end, subscription.live_start);

    const Feed& live = subscription.live;
    subscription.replay = std::make_unique<Feed>(Feed{.listener = live.listener, .replays = &subscription});
    topics_.obtain(scan.index, live.topic->key, live.topic->prefix).attach(*subscription.replay);
    ++live.listener->unscanned_replays;
}

void Replayer::forget(Subscription& subscription) {
    Feed& feed = *subscription.replay;
    feed.listener->unscanned_replays -= static_cast<std::uint32_t>(feed.topic->index != nullptr);
    topics_.detach(feed);
}

void Replayer::step() {
    if (!scanning()) {
        running_ = 1 - running_;
        at_ = running().start;
    }
    Scan& scan = scans_[running_];
    for (std::size_t runs = 0; runs < runs_per_step && at_ < scan.end; ++runs) {
        const queue::Run run = queue_.run_at(at_);
        if (run.header.kind == queue::RunKind::notifications) {
            scan.index.match(run.key, run.header.hash,
                             [&](Topic& topic) { topics_.push(topic, Record::of(run)); });
        }
        at_ = run.end();
    }
    if (at_ >= scan.end) {
        for (Topic* const topic : scan.index.take_all()) {
            hand_over(*topic);
        }
        scan.start = Position::never();
    }
}

void Replayer::hand_over(Topic& topic) {
    std::vector<Feed*> feeds = topic.feeds;
    std::ranges::sort(feeds, {}, [](const Feed* feed) { return feed->replays->start; });
    const std::span<const Record> records = topic.log.in_ring();
    Cursor cursor;
    for (Feed* const feed : feeds) {
        Subscription& subscription = *feed->replays;
        Listener& listener = *feed->listener;
        while (cursor.records < records.size() && records[cursor.records].end() <= subscription.start) {
            cursor = cursor.after(records[cursor.records]);
        }
        if (cursor.records < records.size()) {
            topic.make_waiting(*feed);
            const Record& first = records[cursor.records];
            feed->stop_within(first, std::max(first.position, subscription.start));
            listeners_.start_waiting(*feed, cursor, feed->next);
            listeners_.repin(listener);
            listeners_.mark_stalled(listener);
        } else {
            topics_.detach(*feed);
            subscription.replay.reset();
        }
        if (--listener.unscanned_replays == 0) {
            listeners_.wake(listener);
        }
    }
    topics_.mark_untidy(topic);
}

} // namespace notifyd::routing
