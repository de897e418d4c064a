#pragma once

#include "libcore/queue/writer.hpp"

#include <deque>

namespace notifyd::queue {

/// A helper's writing side. It takes whatever it is given and appends it in order, as the ring has
/// room. So its owner bounds the memory, by reading no more from its source while stalled().
class Feed {
public:
    Feed(const Member& member, Origin origin) : queue_{member.queue()}, writer_{member}, origin_{origin} {}

    /// Where to add one commit or gap of at most `bytes`, overheads included. That may not exceed
    /// Queue::max_commit_bytes().
    Batch& batch_for(std::size_t bytes);
    void add_gap(RunKind kind, std::string_view key, std::string_view reason);

    /// Returns whether everything has been appended. Otherwise call it again on Reason::room.
    bool flush();
    bool stalled() const { return stalled_; }

private:
    const Queue& queue_;
    Writer writer_;
    Origin origin_;
    std::deque<Batch> batches_; ///< The last is kept when it has been appended, for its memory.
    bool stalled_ = false;
};

} // namespace notifyd::queue
