#pragma once

#include "libcore/os/doorbell.hpp"
#include "libcore/os/shared_memory.hpp"
#include "libcore/queue/layout.hpp"

#include <span>
#include <vector>

namespace notifyd::queue {

struct Options {
    std::size_t ring_bytes = 64 << 20;
    unsigned workers = 1;
    unsigned helpers = 0; ///< Further processes that use the queue; their indexes follow the workers'.
    std::size_t listeners_per_worker = 1024;
    os::HugePages huge_pages = os::HugePages::off;
};

/// The shared memory and the doorbells. The supervisor creates it before it forks. Nothing here
/// takes the lock, so a stopped worker cannot stop the supervisor. Children use it through a Member.
class Queue {
public:
    explicit Queue(const Options& options);

    unsigned workers() const { return options_.workers; }
    unsigned processes() const { return options_.workers + options_.helpers; }
    /// What a forked child must keep open.
    std::vector<int> descriptors() const;

    /// Returns whether the doorbell had to be rung.
    bool signal(unsigned process, Reason reason);
    /// Releases all that a dead process held, and wakes everyone whom it may have owed a signal.
    void reap(unsigned process);
    /// For a process that must read everything: from now on, what it has not read stays pinned while it
    /// is absent. Call it before anyone appends.
    void keep_place(unsigned process);
    /// Stops holding the ring for an absent process, whose successor is long in coming.
    void release_place(unsigned process);
    /// Changes at least every second while the process is alive and not hung.
    std::uint64_t heartbeat(unsigned process) const { return slot(process).heartbeat.load(); }

    /// Summed over processes since the daemon started.
    std::uint64_t total(Counter counter) const;
    std::uint64_t total(Gauge gauge) const;
    std::uint64_t since_reset(Counter counter) const;
    /// Resets the first `count` counters.
    void reset_counters(std::size_t count = counter_table.size());

    /// What all may spill: `max_bytes`, or half of the disk that is free or ours, whichever is less.
    std::uint64_t backlog_limit(std::uint64_t max_bytes, std::uint64_t free_disk_bytes) const;
    /// The process that must shed when the backlog is over its limit. Ties go to `asker`.
    unsigned most_owed(unsigned asker) const;

    std::size_t ring_bytes() const { return memory_.ring_bytes(); }
    /// A commit, and a batch of them, may be this long.
    std::size_t max_commit_bytes() const { return ring_bytes() / 4; }
    /// A batch takes no further commit past this.
    std::size_t full_batch_bytes() const { return std::min<std::size_t>(1 << 20, max_commit_bytes()); }
    std::string_view huge_pages() const { return memory_.huge_pages(); }
    Position head() const { return header().head.load(); }
    /// The oldest byte that anyone may still read.
    Position tail() const;
    /// The oldest byte that has not been overwritten, which is how far back a listener can resume.
    Position history_start() const { return header().written_end.load().before(ring_bytes()); }
    double history_seconds() const;

    std::uint32_t hash(std::string_view key) const {
        return static_cast<std::uint32_t>(keyed_hash(header().hash_key, key));
    }
    /// Differs from hash(), so that a prefix and the channel of the same name do not share a bit.
    std::uint32_t prefix_hash(std::string_view key) const { return ~hash(key); }
    std::uint64_t stamp(Position position) const { return position.bytes() ^ header().stamp_secret; }
    std::atomic<Position>& last_gap(std::string_view database) const {
        return header().database_gaps[hash(database) % gap_buckets];
    }

    /// A whole ring's length from here is contiguous.
    char* bytes_at(Position position) const { return memory_.ring() + position.bytes() % ring_bytes(); }
    Run run_at(Position position) const { return Run{bytes_at(position), position}; }

    Header& header() const { return *header_; }
    ProcessSlot& slot(unsigned process) const { return slots_[process]; }
    const os::Doorbell& doorbell(unsigned process) const { return doorbells_[process]; }
    std::span<std::atomic<Position>> listener_positions(unsigned worker) const;
    /// When the page that holds `position` was begun.
    std::atomic<std::int64_t>& page_time_ms(Position position) const;

private:
    void wake_all();

    Options options_;
    os::SharedMemory memory_;
    std::vector<os::Doorbell> doorbells_;
    Header* header_;
    ProcessSlot* slots_;
    std::atomic<Position>* listener_positions_;
    std::atomic<std::int64_t>* page_times_ms_;
};

} // namespace notifyd::queue
