#pragma once

// Everything in shared memory but the ring and the listener table. It holds no pointers, and each
// field changes by one store, so a SIGKILL cannot tear it. Atomics are sequentially consistent unless
// they are statistics: several rules have the form "I store A then load B; you store B then load A".

#include "libcore/base/hash.hpp"
#include "libcore/os/robust_mutex.hpp"
#include "libcore/queue/key_lengths.hpp"
#include "libcore/queue/measures.hpp"
#include "libcore/queue/position_word.hpp"
#include "libcore/queue/signal_word.hpp"

namespace notifyd::queue {

inline constexpr std::uint32_t layout_version = 1;
inline constexpr std::size_t interest_bits = 1 << 21;
inline constexpr std::size_t gap_buckets = 256;
inline constexpr unsigned local_id_bits = 23; ///< Of a session's id. The node's number is above them.

static_assert(std::atomic<Position>::is_always_lock_free, "a hidden lock is not shared");

struct Header {
    std::uint32_t version = layout_version;
    std::uint32_t epoch; ///< Random; tells this daemon's positions from an earlier one's.
    HashKey hash_key;
    std::uint64_t stamp_secret;
    /// The high bits of new sessions' ids. Writer: the cluster's helper, when another node has the same.
    std::atomic<std::uint32_t> node_number{1};

    alignas(64) os::RobustMutex lock;
    /// Writer: the lock's holder, before it copies. What is a whole ring older may be overwritten.
    std::atomic<Position> written_end;

    /// Writer: the lock's holder, after it copies. This one store publishes an append.
    alignas(64) std::atomic<Position> head;
    /// Set with a slot's `waiting`, so that a reader which frees pages need not scan the slots.
    alignas(64) std::atomic<bool> someone_waits;

    /// Writer: the lock's holder. The end of the last gap, by hash of its database; and for all.
    alignas(64) std::array<std::atomic<Position>, gap_buckets> database_gaps;
    std::atomic<Position> global_gap;

    Counters reset_at; ///< The totals when the statistics were last reset.
};

/// Which keys a process may want. A false positive costs a wake-up; a false negative is a bug.
struct InterestMap {
    KeyLengths prefix_lengths;
    std::array<std::atomic<std::uint64_t>, interest_bits / 64> words;
};

/// Writer: the owning process, unless said otherwise; the supervisor, after it has reaped the owner.
struct ProcessSlot {
    /// Also moved by the lock's holder, from the old head to the new. Never decreases.
    alignas(64) PositionWord position;
    /// Stored before the position, and loaded after it. Decreases only under the lock, or to a
    /// position that `position` still covers.
    std::atomic<Position> oldest_pin{Position::never()};
    bool keeps_place = false; ///< Its tail stays pinned for its successor. Set before any fork.

    alignas(64) SignalWord signals; ///< Writer: anyone.
    std::atomic<bool> waiting;      ///< For room. Cleared by whoever signals it.

    alignas(64) std::atomic<std::uint64_t> heartbeat;
    std::atomic<std::uint32_t> sessions_started; ///< Outlives the owner, so that ids are not reused soon.
    Counters counters;
    alignas(64) Gauges gauges;
    alignas(64) InterestMap interest;

    /// The oldest byte that this process may still read.
    Position tail() const {
        const Position read_to = position.load().position;
        return std::min(read_to, oldest_pin.load());
    }
};

} // namespace notifyd::queue
