#pragma once

#include "daemon/cluster/state.hpp"

namespace notifyd::cluster {

/// The parcels that NATS has not yet acknowledged: the newest in shared memory, the rest in a file.
/// Crash: bytes are written before the state that refers to them, and freed after the state that does not.
class Outbox {
public:
    explicit Outbox(const State& state) : state_{state}, now_{state.shared().outgoing.get()} {}

    const Outgoing& now() const { return now_; }
    std::uint64_t bytes() const { return now_.end - now_.settled; }
    std::uint64_t file_bytes() const { return std::max(now_.memory_start, now_.settled) - now_.settled; }
    /// Whether adding this much would leave the file as it is.
    bool fits_memory(std::size_t more) const {
        return bytes() - file_bytes() + more <= state_.memory_bytes();
    }

    /// Adds the queue's content up to `collected`. If the file fails it throws a system_error instead.
    void add(std::string_view parcel, queue::Position collected);
    /// The queue has nothing more to forward before `collected`.
    void pass(queue::Position collected);
    /// Gives up everything unsettled, and whatever the queue had before `collected`.
    void abandon(queue::Position collected, std::string_view why);

    /// Any unsettled bytes. Throws a system_error.
    void read(std::uint64_t offset, std::span<char> into) const;
    /// NATS has stored all before `boundary`, and a message that told of the last loss.
    void settle(std::uint64_t boundary);

private:
    void spill(std::string_view bytes);
    void save() { state_.shared().outgoing.set(now_); }

    const State& state_;
    Outgoing now_;
};

} // namespace notifyd::cluster
