#include "daemon/broker/routing/router.hpp"

#include "daemon/broker/routing/history.hpp"

#include <fmt/format.h>

namespace notifyd::routing {

using queue::Counter;
using queue::Gauge;

Router::Router(const queue::Member& member, std::string spill_directory, std::uint64_t max_backlog_bytes)
    : member_{member}, reader_{member}, topics_{member, std::move(spill_directory)}, listeners_{member},
      delivery_{member, topics_, listeners_}, replayer_{member.queue(), topics_, listeners_},
      backlog_{member, topics_, listeners_, max_backlog_bytes} {}

Position Router::route() {
    const Position head = member_.queue().head();
    if (reader_.position() >= head) {
        return head;
    }
    return reader_.read([&](const queue::Run& run) { file(run); },
                        [&] {
                            publish_gauges();
                            return oldest_pin();
                        });
}

void Router::file(const queue::Run& run) {
    if (run.header.kind != queue::RunKind::notifications) [[unlikely]] {
        report_gap(run);
        return;
    }
    std::size_t untouched = listeners_.table().size();
    topics_.live().match(run.key, run.header.hash, [&](Topic& topic) {
        if (topic.feeds.empty()) {
            return;
        }
        const Record record = Record::of(run);
        for (Feed* const feed : std::span{topic.feeds}.first(std::exchange(topic.idle_feeds, 0))) {
            listeners_.start_waiting(*feed, topic.log.end(), record.position);
        }
        topics_.push(topic, record);
        untouched -= std::min(untouched, topic.feeds.size());
        found_ = true;
    });
    member_.count(Counter::listeners_advanced, untouched * run.header.commits);
}

void Router::report_gap(const queue::Run& gap) {
    const bool gap_is_prefix = gap.header.kind == queue::RunKind::prefix_gap;
    fail_at(gap.position, gap.body, [&](const Topic& topic) {
        return topic.key == gap.key || (gap_is_prefix && topic.key.starts_with(gap.key)) ||
               (topic.prefix && gap.key.starts_with(topic.key));
    });
}

void Router::fail_at(Position gap, std::string_view reason, const TopicFilter& affected) {
    for (const Topic& topic : topics_.all()) {
        for (const Feed* const feed : affected(topic) ? topic.feeds : std::span<Feed* const>{}) {
            if (Listener& listener = *feed->listener; !listener.failure) {
                listener.gap = gap;
                listener.failure = std::make_unique<Error>(
                    sqlstate::history_lost,
                    fmt::format("terminating connection because notifications were lost: {}", reason),
                    "Reconnect, listen, and resynchronise.");
                listeners_.wake(listener);
                found_ = true;
            }
        }
    }
}

void Router::change(Listener& listener, std::span<Subscription* const> dropped,
                    std::span<const Subscribe> added) {
    // Interest first, then the head: whatever a writer skipped for this worker is before `now`.
    std::vector<Topic*> topics;
    topics.reserve(added.size());
    for (const Subscribe& each : added) {
        topics.push_back(&topics_.obtain(each.key, each.prefix));
    }
    const Position now = route();
    for (const Subscribe& each : added) {
        if (each.after) {
            pin_position(member_.queue(), reader_, queue::database_of(each.key), *each.after);
        }
    }

    drop(listener, dropped);
    for (std::size_t index = 0; index < added.size(); ++index) {
        const std::optional<queue::Token>& after = added[index].after;
        Subscription& subscription = listener.subscriptions[topics[index]];
        subscription.live.listener = &listener;
        subscription.start = after ? after->position() : now;
        subscription.live_start = now;
        subscription.serial = ++subscriptions_made_;
        topics[index]->attach(subscription.live);
        listener.prefixes += static_cast<std::uint32_t>(added[index].prefix);
        if (subscription.start < now) {
            replayer_.add(subscription, after->run);
            listener.record_end = listener.append_end = Position{};
            member_.count(Counter::resumes);
        }
    }
}

void Router::drop(Listener& listener, std::span<Subscription* const> dropped) {
    if (dropped.empty()) {
        return;
    }
    std::vector<const Topic*> topics;
    topics.reserve(dropped.size());
    for (Subscription* const subscription : dropped) {
        topics.push_back(subscription->live.topic);
        listener.prefixes -= static_cast<std::uint32_t>(topics.back()->prefix);
        topics_.detach(subscription->live);
        if (subscription->replay) {
            replayer_.forget(*subscription);
        }
    }
    std::erase_if(listener.waiting,
                  [](const Listener::Waiting& each) { return each.feed->topic == nullptr; });
    std::make_heap(listener.waiting.begin(), listener.waiting.end());
    listeners_.repin(listener);
    for (const Topic* const topic : topics) {
        listener.subscriptions.erase(topic);
    }
}

void Router::close(Listener& listener) {
    std::vector<Subscription*> all;
    all.reserve(listener.subscriptions.size());
    for (auto& [topic, subscription] : listener.subscriptions) {
        all.push_back(&subscription);
    }
    drop(listener, all);
    listeners_.destroy(listener);
}

Subscription* Router::find(Listener& listener, std::string_view key, bool prefix) const {
    const auto found = listener.subscriptions.find(topics_.live().find(key, prefix));
    return found == listener.subscriptions.end() ? nullptr : &found->second;
}

void Router::maintain(queue::Reasons reasons) {
    catch_up_due_ |= reasons.has(queue::Reason::catch_up);
    if (replayer_.busy()) {
        replayer_.step();
    }
    const bool had_spilled = topics_.spilled_bytes() != 0;
    topics_.tidy();
    if (catch_up_due_ && !replayer_.scanning()) {
        catch_up();
    }
    if (reasons.has(queue::Reason::shed)) {
        backlog_.shed();
    }
    if (had_spilled && topics_.spilled_bytes() == 0) {
        delivery_.shrink();
        member_.set(Gauge::most_owed_bytes, 0);
    }
    publish_gauges();
    reader_.raise_pin(oldest_pin());
}

/// Writers complain at half a ring. Keeping a quarter spares listeners that are only briefly behind,
/// and makes each spill large.
void Router::catch_up() {
    const Position head = route();
    const Position keep_from = head.before(member_.queue().ring_bytes() / 4);
    listeners_.table().rescan();
    // A listener that is far behind without ever having stalled waits for this worker, not the other
    // way round. Publishers then have to slow down: a spill would only grow until it closed everyone.
    bool overloaded = false;
    listeners_.for_each_pinned([&](const Listener& listener) {
        overloaded |= !listener.stalled && head.since(listener.next()) > member_.queue().ring_bytes() / 2;
    });
    if (overloaded) {
        return;
    }
    if (listeners_.table().oldest_pin() < keep_from) {
        backlog_.spill(keep_from);
        os::crash_point("spill-before-unpin");
    }
    catch_up_due_ = replayer_.oldest_pin() < keep_from;
}

Position Router::oldest_pin() const {
    // A listener pinned in what has been spilled holds the ring only from the oldest unspilled record.
    return std::min(std::max(listeners_.table().oldest_pin(), topics_.ring_floor()), replayer_.oldest_pin());
}

void Router::publish_gauges() const {
    member_.set(Gauge::pinned_listeners, listeners_.stalled());
    member_.set(Gauge::backlog_bytes, listeners_.stalled() == 0 ? 0 : topics_.log_bytes());
    member_.set(Gauge::spilled_bytes, topics_.spilled_bytes());
}

} // namespace notifyd::routing
