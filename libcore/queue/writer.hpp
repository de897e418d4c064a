#pragma once

#include "libcore/queue/batch.hpp"
#include "libcore/queue/member.hpp"

namespace notifyd::queue {

/// The append protocol, with direct advancement.
class Writer {
public:
    explicit Writer(const Member& member) : member_{member}, queue_{member.queue()} {}

    /// Publishes all of the batch, or nothing if the ring lacks room. Then those who hold it have
    /// been told to catch up, and this process will get Reason::room.
    [[nodiscard]] bool append(const Batch& batch);

private:
    bool try_append(const Batch& batch);
    void copy_in(const Batch& batch, Position before);
    void note_gap(const Run& gap, Position after);
    /// Under the lock, so that appends move a sleeping reader in order.
    Counter decide(unsigned process, const Batch& batch, Position before, Position after);
    /// Signals everyone who holds more than half of the ring that ends at `end`.
    void hurry_laggards(Position end);

    Member member_;
    Queue& queue_;
    std::vector<unsigned> to_signal_;
};

} // namespace notifyd::queue
