#include "libcore/queue/writer.hpp"

#include "libcore/base/require.hpp"
#include "libcore/os/clock.hpp"
#include "libcore/os/crash_point.hpp"
#include "libcore/queue/interest.hpp"

namespace notifyd::queue {

bool Writer::append(const Batch& batch) {
    require(batch.size() <= queue_.ring_bytes() / 2,
            "a batch fits beside what a reader keeps after catching up");
    if (try_append(batch)) {
        return true;
    }
    // Whoever frees pages stores its position and then loads these flags. So either it sees them, or
    // the second try sees its position.
    member_.slot().waiting.store(true);
    queue_.header().someone_waits.store(true);
    os::crash_point("append-waiting");
    if (try_append(batch)) {
        return true;
    }
    hurry_laggards(queue_.head());
    member_.count(Counter::room_waits);
    return false;
}

bool Writer::try_append(const Batch& batch) {
    auto lock = member_.lock();
    os::crash_point("append-locked");
    const Position before = queue_.head();
    const Position after = before.after(batch.size());
    if (after.since(queue_.tail()) > queue_.ring_bytes()) {
        return false;
    }
    copy_in(batch, before);
    os::crash_point("append-copied");
    queue_.header().head.store(after);
    os::crash_point("append-published");

    to_signal_.clear();
    for (unsigned process = 0; process < queue_.processes(); ++process) {
        if (queue_.slot(process).position.load().position == Position::never()) {
            continue;
        }
        const Counter decision = decide(process, batch, before, after);
        member_.count(decision);
        if (decision == Counter::signaled_needed || decision == Counter::signaled_uncertain) {
            to_signal_.push_back(process);
        }
    }
    os::crash_point("append-advanced");
    lock.unlock();
    os::crash_point("append-unlocked");

    for (const unsigned process : to_signal_) {
        member_.signal(process, Reason::notify);
    }
    hurry_laggards(after);
    member_.count(Counter::appends);
    member_.count(Counter::commits, batch.commits());
    member_.count(Counter::notifications_published, batch.notifications());
    return true;
}

void Writer::copy_in(const Batch& batch, Position before) {
    const Position after = before.after(batch.size());
    std::atomic<Position>& written_end = queue_.header().written_end;
    written_end.store(std::max(written_end.load(), after)); // A killed writer may have gone further.

    char* const start = queue_.bytes_at(before);
    std::memcpy(start, batch.bytes().data(), batch.size());
    batch.any_run([&](const Run& run) {
        auto& header = *reinterpret_cast<RunHeader*>(start + run.position.bytes());
        header.stamp = queue_.stamp(before.after(run.position.bytes()));
        header.following_bytes = static_cast<std::uint32_t>(batch.size() - run.end().bytes());
        if (run.header.kind != RunKind::notifications) {
            note_gap(run, after);
        }
        return false;
    });
    for (Position page{before.after(page_bytes - 1).page() * page_bytes}; page < after;
         page = page.after(page_bytes)) {
        queue_.page_time_ms(page).store(os::coarse_ms(), std::memory_order_relaxed);
    }
}

void Writer::note_gap(const Run& gap, Position after) {
    const bool names_a_database = gap.key.find('\0') != std::string_view::npos;
    (names_a_database ? queue_.last_gap(database_of(gap.key)) : queue_.header().global_gap).store(after);
}

Counter Writer::decide(unsigned process, const Batch& batch, Position before, Position after) {
    ProcessSlot& slot = queue_.slot(process);
    const bool interested = batch.any_run([&](const Run& run) { return may_want(queue_, process, run); });
    while (true) {
        const auto [position, reading] = slot.position.load();
        if (position >= after) {
            return Counter::already_ahead;
        }
        if (interested) {
            return Counter::signaled_needed;
        }
        if (reading) {
            return Counter::already_advancing;
        }
        if (position < before) {
            return Counter::signaled_uncertain;
        }
        if (slot.position.try_advance(before, after)) {
            member_.count(Counter::listeners_advanced, slot.gauges.get(Gauge::listeners) * batch.commits());
            return Counter::avoided_wakeups;
        }
    }
}

void Writer::hurry_laggards(Position end) {
    for (unsigned process = 0; process < queue_.processes(); ++process) {
        if (end.since(queue_.slot(process).tail()) > queue_.ring_bytes() / 2) {
            member_.signal(process, Reason::catch_up);
        }
    }
}

} // namespace notifyd::queue
