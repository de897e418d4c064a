#pragma once

#include "daemon/broker/routing/listener.hpp"

#include <algorithm>

namespace notifyd::routing {

/// Owns a worker's listeners, and keeps its part of the listener table in step with them.
class Listeners {
public:
    explicit Listeners(const queue::Member& member) : member_{member}, table_{member} {}

    /// Throws 53300 if the table is full.
    Listener& create(Recipient& recipient);
    /// It must have no subscriptions left.
    void destroy(Listener& listener);

    template <class Visit>
    void for_each_pinned(Visit visit) const {
        for (queue::ListenerTable::Slot slot = 0; slot < by_slot_.size(); ++slot) {
            if (table_.is_pinned(slot)) {
                visit(*by_slot_[slot]);
            }
        }
    }

    /// Puts a feed that was idle, and now has something at `next`, in its listener's heap.
    void start_waiting(Feed& feed, Cursor cursor, Position next) {
        feed.cursor = cursor;
        feed.next = next;
        Listener& listener = *feed.listener;
        listener.waiting.push_back({next, &feed});
        if (listener.waiting.size() == 1) {
            table_.pin(listener.slot, next);
            wake(listener);
        } else {
            std::push_heap(listener.waiting.begin(), listener.waiting.end());
        }
    }
    void wake(Listener& listener) {
        if (!listener.recipient.notice_waiting()) {
            mark_stalled(listener);
        }
    }
    /// To be called when the top of a listener's heap has changed.
    void repin(Listener& listener);
    void mark_stalled(Listener& listener);

    queue::ListenerTable& table() { return table_; }
    const queue::ListenerTable& table() const { return table_; }
    std::size_t stalled() const { return stalled_; }

private:
    queue::Member member_;
    queue::ListenerTable table_;
    std::vector<std::unique_ptr<Listener>> by_slot_;
    std::size_t stalled_ = 0;
};

} // namespace notifyd::routing
