#pragma once

#include "daemon/broker/routing/backlog.hpp"
#include "daemon/broker/routing/delivery.hpp"
#include "daemon/broker/routing/replayer.hpp"
#include "libcore/queue/reader.hpp"
#include "libcore/queue/token.hpp"

namespace notifyd::routing {

struct Subscribe {
    std::string key;
    bool prefix = false;
    std::optional<queue::Token> after;
};

/// A worker's reading side: it files each run of the queue under the topics that want it, once, and
/// holds or spills the pages that listeners still need.
class Router {
public:
    Router(const queue::Member& member, std::string spill_directory, std::uint64_t max_backlog_bytes);

    /// Routes up to the head, and returns where that was.
    Position route();
    /// Gives back pages and memory, and does a slice of any long job. Call it once a turn, and never
    /// from inside a session: it may evict one.
    void maintain(queue::Reasons reasons = {});
    /// The worker must not sleep while this holds.
    bool busy() const { return reader_.behind() || replayer_.busy() || catch_up_due_; }
    /// Whether route() has found anything for a listener since the last call.
    bool take_found() { return std::exchange(found_, false); }

    /// Drops some subscriptions and adds others, all at one position or, after an Error, not at all.
    /// What is added is not yet subscribed to, unless it is also dropped.
    void change(Listener& listener, std::span<Subscription* const> dropped, std::span<const Subscribe> added);
    void close(Listener& listener);
    Subscription* find(Listener& listener, std::string_view key, bool prefix) const;

    using TopicFilter = std::function<bool(const Topic&)>;
    /// Does to these topics' listeners what a gap at the head would.
    void fail_listeners(std::string_view reason, const TopicFilter& affected) {
        fail_at(route(), reason, affected);
    }
    void on_topic_removed(std::function<void(const Topic&)> observer) {
        topics_.on_removed(std::move(observer));
    }

    Listeners& listeners() { return listeners_; }
    const Topics& topics() const { return topics_; }
    Delivery& delivery() { return delivery_; }
    Backlog& backlog() { return backlog_; }

private:
    void file(const queue::Run& run);
    void report_gap(const queue::Run& gap);
    void fail_at(Position gap, std::string_view reason, const TopicFilter& affected);
    void drop(Listener& listener, std::span<Subscription* const> dropped);
    void catch_up();
    Position oldest_pin() const;
    void publish_gauges() const;

    queue::Member member_;
    queue::Reader reader_;
    Topics topics_;
    Listeners listeners_;
    Delivery delivery_;
    Replayer replayer_;
    Backlog backlog_;
    std::uint64_t subscriptions_made_ = 0;
    bool found_ = false;
    bool catch_up_due_ = false;
};

} // namespace notifyd::routing
