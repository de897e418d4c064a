#pragma once

#include "daemon/broker/routing/listeners.hpp"
#include "daemon/broker/routing/topics.hpp"

#include <sys/uio.h>

namespace notifyd::routing {

/// Takes what waits for a listener, in queue order, in two steps: gather() says where the frames
/// are, and settle() is told how much of them was taken. What was not stays a cursor, not a copy.
class Delivery {
public:
    /// Frames of one record. They are whole, unless the last settle() ended inside one.
    struct Piece {
        std::string_view frames; ///< Empty if they came, or will come, through another feed.
        Position position;
        Record record;
        Feed* feed;
        Cursor cursor;
        bool last; ///< Of its feed.
    };

    Delivery(const queue::Member& member, Topics& topics, Listeners& listeners)
        : member_{member}, topics_{topics}, listeners_{listeners} {}

    /// Gathers records that start before `limit`, until they pass `budget_bytes`. Always follow it
    /// with settle(), with nothing else done to the router in between.
    std::span<const Piece> gather(Listener& listener, Position limit, std::size_t budget_bytes);
    std::size_t gathered_bytes() const { return gathered_bytes_; }
    /// The gathered frames for one sendmsg: large pieces where they lie, small ones copied together.
    std::span<const iovec> vectors();
    void settle(Listener& listener, std::size_t taken_bytes);

    /// Frees the memory of a finished catch-up.
    void shrink() { arena_.shrink(); }

private:
    /// Returns false if the top feed has nothing before `limit`.
    bool gather_top(Listener& listener, Position limit, Position& sent_to, std::size_t read_ahead_bytes);
    Position replay_end(const Feed& feed, const char* frames);
    void finish(Listener& listener, const Piece& piece);
    void rewind(Listener& listener, std::size_t first_piece, std::size_t taken_bytes);

    queue::Member member_;
    Topics& topics_;
    Listeners& listeners_;
    ReadArena arena_;
    std::vector<Piece> pieces_;
    std::size_t gathered_bytes_ = 0;
    std::vector<iovec> vectors_;
    Buffer joined_;
};

} // namespace notifyd::routing
