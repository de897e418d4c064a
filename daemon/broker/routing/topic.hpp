#pragma once

#include "daemon/broker/routing/topic_log.hpp"

#include <list>

namespace notifyd::routing {

class TopicIndex;
struct Listener;
struct Subscription;
struct Topic;

/// One listener's way through one topic's log. It is *idle* at the log's end, where its cursor means
/// nothing, or *waiting*, and then it is in its listener's heap.
struct Feed {
    Topic* topic = nullptr;
    Listener* listener = nullptr;
    Subscription* replays = nullptr; ///< Set if the topic holds history, for this subscription.
    Cursor cursor;
    Position next;                  ///< What it sends next is not before this.
    std::uint32_t index = 0;        ///< In the topic's feeds.
    std::uint32_t passed_bytes = 0; ///< From the start of the cursor's record to `next`.

    void stop_within(const Record& record, Position where) {
        next = where;
        passed_bytes = static_cast<std::uint32_t>(where.since(record.position));
    }
};

/// A channel or a prefix that has listeners on this worker.
struct Topic {
    std::string key;
    bool prefix = false;
    bool untidy = false;
    std::uint8_t trim_at_log2 = 0; ///< Of the number of records in the ring.
    std::uint32_t idle_feeds = 0;
    /// The idle ones come first, so that a new run never visits a listener that is already behind.
    std::vector<Feed*> feeds;
    TopicLog log;
    std::uint64_t notifications = 0;

    TopicIndex* index = nullptr; ///< Where new runs find it. None for history that is complete.
    std::list<Topic>::iterator self;

    std::span<Feed* const> waiting_feeds() const { return std::span{feeds}.subspan(idle_feeds); }

    /// Everyone has passed what is before it.
    Cursor oldest_cursor() const {
        Cursor oldest = log.end();
        for (const Feed* const feed : waiting_feeds()) {
            oldest = std::min(oldest, feed->cursor);
        }
        return oldest;
    }

    void attach(Feed& feed) {
        feed.topic = this;
        feed.index = static_cast<std::uint32_t>(feeds.size());
        feeds.push_back(&feed);
        make_idle(feed);
    }
    void detach(Feed& feed) {
        if (feed.index < idle_feeds) {
            make_waiting(feed);
        }
        move(feed, static_cast<std::uint32_t>(feeds.size() - 1));
        feeds.pop_back();
        feed.topic = nullptr;
    }
    void make_idle(Feed& feed) { move(feed, idle_feeds++); }
    void make_waiting(Feed& feed) { move(feed, --idle_feeds); }

private:
    void move(Feed& feed, std::uint32_t to) {
        Feed& other = *feeds[to];
        std::swap(feeds[feed.index], feeds[to]);
        std::swap(feed.index, other.index);
    }
};

} // namespace notifyd::routing
