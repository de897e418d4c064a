#pragma once

#include "daemon/broker/routing/topic.hpp"
#include "libcore/base/error.hpp"
#include "libcore/queue/listener_table.hpp"

#include <unordered_map>

namespace notifyd::routing {

struct Subscription {
    Feed live;
    std::unique_ptr<Feed> replay; ///< Brings [start, live_start), and is dropped once it has.
    Position start;
    Position live_start;
    std::uint64_t serial = 0; ///< Where subscriptions overlap, history comes through the older one.
};

/// The session behind a listener.
class Recipient {
public:
    /// Something waits for the listener. Returns whether it can be sent now. It must not call back.
    virtual bool notice_waiting() = 0;
    /// Ends the session, and with it the listener.
    virtual void evict(const Error& reason) = 0;

protected:
    ~Recipient() = default;
};

/// A session's subscriptions, and how far it has got in each. Its backlog is only cursors.
struct Listener {
    struct Waiting {
        Position next;
        Feed* feed;
        /// For a heap with the earliest on top.
        friend bool operator<(const Waiting& left, const Waiting& right) { return left.next > right.next; }
    };

    Recipient& recipient;
    queue::ListenerTable::Slot slot;
    std::uint32_t prefixes = 0;
    std::uint32_t unscanned_replays = 0; ///< Nothing may be sent before they are found.
    bool stalled = false;                ///< It has been held up since it last had nothing waiting.

    std::vector<Waiting> waiting; ///< A heap, which merges its topics into queue order.
    Position sent_to;             ///< Live feeds skip what is before it, so overlaps deliver once.
    Position record_end;          ///< Of the last record begun: a frame boundary.
    Position append_end;          ///< Of the last record begun: a commit boundary.

    /// Set when it has missed something at `gap`. It gets nothing from there on, and must be closed.
    std::unique_ptr<Error> failure;
    Position gap = Position::never();

    std::unordered_map<const Topic*, Subscription> subscriptions;

    /// The next byte to send is not before this.
    Position next() const { return waiting.empty() ? Position::never() : waiting.front().next; }
    /// Stops counting once it has passed `enough`.
    std::uint64_t owed_bytes(std::uint64_t enough = UINT64_MAX) const {
        std::uint64_t total = 0;
        for (auto each = waiting.begin(); each != waiting.end() && total <= enough; ++each) {
            total += each->feed->topic->log.end().bytes - each->feed->cursor.bytes;
        }
        return total;
    }
};

} // namespace notifyd::routing
