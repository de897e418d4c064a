#pragma once

#include "libcore/os/crash_point.hpp"
#include "libcore/queue/member.hpp"

namespace notifyd::queue {

/// The read protocol. Bytes stay valid from the least of the position and the oldest pin.
class Reader {
public:
    /// Joins at the head.
    explicit Reader(const Member& member);
    /// Joins at `from`, or at the head if that has been overwritten. Interest must come first, or a
    /// writer could move it on.
    Reader(const Member& member, Position from);

    Position position() const { return member_.slot().position.load().position; }
    /// A reader must not sleep while this holds: a writer that found it reading sent no signal.
    bool behind() const {
        const Position head = queue_.head();
        return position() < head;
    }

    /// Gives `visit` every run up to the head, then keeps the pages from `oldest_pin()` on.
    /// Returns the position reached.
    template <class Visit, class OldestPin>
    Position read(Visit visit, OldestPin oldest_pin) {
        Position at = member_.slot().position.claim();
        os::crash_point("read-claimed");
        const Position head = queue_.head();
        while (at < head) {
            const Run run = queue_.run_at(at);
            visit(run);
            at = run.end();
        }
        member_.slot().oldest_pin.store(oldest_pin());
        os::crash_point("read-pinned");
        member_.slot().position.store(head);
        offer_room();
        return head;
    }

    /// Gives up pages before `pin`, which is not before the current pin.
    void raise_pin(Position pin);
    /// Holds the pages from `start` on, if they are all still there.
    [[nodiscard]] bool pin_history(Position start);

private:
    void offer_room();

    Member member_;
    Queue& queue_;
};

} // namespace notifyd::queue
