#include "daemon/broker/routing/listeners.hpp"

namespace notifyd::routing {

Listener& Listeners::create(Recipient& recipient) {
    const auto slot = table_.acquire();
    if (!slot) {
        throw Error{sqlstate::too_many_connections, "too many listening sessions",
                    "Raise max_connections and restart notifyd."};
    }
    by_slot_.resize(std::max<std::size_t>(by_slot_.size(), *slot + 1));
    by_slot_[*slot].reset(new Listener{recipient, *slot});
    by_slot_[*slot]->subscriptions.reserve(1); // Most have one, and the default is room for 13.
    return *by_slot_[*slot];
}

void Listeners::destroy(Listener& listener) {
    const auto slot = listener.slot;
    table_.release(slot);
    by_slot_[slot].reset();
}

void Listeners::repin(Listener& listener) {
    if (!listener.waiting.empty()) {
        // All of a record is held, since its first frame is where a replay reads the channel.
        table_.pin(listener.slot, listener.next().before(listener.waiting.front().feed->passed_bytes));
        return;
    }
    table_.follow(listener.slot);
    if (std::exchange(listener.stalled, false) && --stalled_ == 0) {
        // At once, since the listener may be about to tell someone that it has caught up.
        member_.set(queue::Gauge::backlog_bytes, 0);
    }
}

void Listeners::mark_stalled(Listener& listener) {
    if (!listener.waiting.empty() && !std::exchange(listener.stalled, true)) {
        ++stalled_;
    }
}

} // namespace notifyd::routing
