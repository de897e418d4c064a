#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

namespace notifyd::queue {

struct Measure {
    std::string_view name;
    std::string_view help;
};

/// The first seven are the columns of pg_get_async_wakeup_stats().
enum class Counter : std::size_t {
    signaled_needed,
    avoided_wakeups,
    already_advancing,
    signaled_uncertain,
    already_ahead,
    necessary_wakeups,
    unnecessary_wakeups,
    listeners_advanced,
    doorbells_rung,
    signals_coalesced,
    appends,
    commits,
    notifications_published,
    notifications_delivered,
    room_waits,
    bytes_spilled,
    resumes,
    connections_accepted,
    connections_refused,
    logins_failed,
    listeners_evicted,
    sessions_terminated,
};

inline constexpr std::array counter_table{
    Measure{"signaled_needed", "Workers signalled because they want a channel written."},
    Measure{"avoided_wakeups", "Workers moved past an append without being woken."},
    Measure{"already_advancing", "Uninterested workers left alone because they were reading."},
    Measure{"signaled_uncertain", "Uninterested workers signalled because they were behind."},
    Measure{"already_ahead", "Workers that had read an append before the writer looked."},
    Measure{"necessary_wakeups", "Wake-ups that found something for a listener."},
    Measure{"unnecessary_wakeups", "Wake-ups that found nothing for a listener."},
    Measure{"listeners_advanced", "Listeners moved past a commit with no work done for them."},
    Measure{"doorbells_rung", "Signals that needed a system call."},
    Measure{"signals_coalesced", "Signals that needed no system call."},
    Measure{"appends", "Batches of commits appended to the queue."},
    Measure{"commits", "Commits that published something."},
    Measure{"notifications_published", "Notifications appended to the queue."},
    Measure{"notifications_delivered", "Notifications sent to listeners."},
    Measure{"room_waits", "Appends that had to wait for free pages."},
    Measure{"bytes_spilled", "Bytes written to spill files."},
    Measure{"resumes", "Subscriptions resumed from a position."},
    Measure{"connections_accepted", "Connections accepted."},
    Measure{"connections_refused", "Connections refused for lack of slots or descriptors."},
    Measure{"logins_failed", "Logins refused."},
    Measure{"listeners_evicted", "Listeners closed because they would have missed a notification."},
    Measure{"sessions_terminated", "Sessions closed with any other FATAL error."},
};
static_assert(counter_table.size() == static_cast<std::size_t>(Counter::sessions_terminated) + 1);

enum class Gauge : std::size_t {
    connections,
    listeners,
    pinned_listeners,
    backlog_bytes,
    spilled_bytes,
    most_owed_bytes,
};

inline constexpr std::array gauge_table{
    Measure{"connections", "Open client connections."},
    Measure{"listeners", "Sessions that listen."},
    Measure{"pinned_listeners", "Listeners that cannot take what waits for them."},
    Measure{"backlog_bytes", "Bytes kept for pinned listeners, in the ring or spilled."},
    Measure{"spilled_bytes", "The part of the backlog that has left the ring."},
    Measure{"most_owed_bytes",
            "What a worker's furthest listener was owed at its last spill, summed over workers."},
};
static_assert(gauge_table.size() == static_cast<std::size_t>(Gauge::most_owed_bytes) + 1);

/// One process's numbers. It is their only writer, so adding needs no locked instruction.
template <class Name, std::size_t Count>
class Measures {
public:
    std::uint64_t get(Name name) const { return values_[index(name)].load(std::memory_order_relaxed); }
    void set(Name name, std::uint64_t value) { values_[index(name)].store(value, std::memory_order_relaxed); }
    void add(Name name, std::uint64_t amount = 1) { set(name, get(name) + amount); }

private:
    static std::size_t index(Name name) { return static_cast<std::size_t>(name); }
    std::array<std::atomic<std::uint64_t>, Count> values_{};
};

using Counters = Measures<Counter, counter_table.size()>;
using Gauges = Measures<Gauge, gauge_table.size()>;

} // namespace notifyd::queue
