// The queue's three mechanisms, each beside the plain way to do its job.

#include "libcore/base/require.hpp"
#include "libcore/queue/interest.hpp"
#include "libcore/queue/listener_table.hpp"
#include "libcore/queue/reader.hpp"
#include "libcore/queue/writer.hpp"
#include "tests/bench/mechanisms/stopwatch.hpp"

namespace notifyd::bench {
namespace {

using queue::Position;

constexpr unsigned idle_workers = 7;
constexpr std::size_t listeners = 8192;

/// Appends beside workers that have nothing to deliver. A worker that claims to want the channel is
/// signalled and reads, which is what all would do without direct advancement.
Cost append_beside_idle_workers(Stopwatch& stopwatch, bool wake_them) {
    queue::Queue queue{{.workers = idle_workers + 1}};
    for (unsigned index = 1; index <= idle_workers; ++index) {
        const queue::Member member{queue, index};
        queue::Reader reader{member};
        queue::Interest{member}.add(queue::make_key("app", wake_them ? "busy" : "quiet"), false);
        stopwatch.fork([&] {
            wait_for_signal(member);
            while (reader.behind()) {
                reader.read([](const queue::Run&) {}, Position::never);
            }
        });
    }
    const queue::Member member{queue, 0};
    queue::Writer writer{member};
    queue::Batch batch{queue};
    constexpr std::size_t frame_bytes = 80;
    std::memset(batch.add("app", "busy", frame_bytes), 'x', frame_bytes);
    batch.end_commit();
    return stopwatch.time([&] {
        while (!writer.append(batch)) {
            wait_for_signal(member);
        }
    });
}

} // namespace

Cost signal_coalesced(Stopwatch& stopwatch) {
    queue::Queue queue{{.workers = 2}};
    stopwatch.fork([receiver = queue::Member{queue, 1}] { wait_for_signal(receiver); });
    return stopwatch.time([sender = queue::Member{queue, 0}] { sender.signal(1, queue::Reason::notify); });
}

Cost signal_always_ringing(Stopwatch& stopwatch) {
    const os::Doorbell doorbell;
    stopwatch.fork([&] { wait_for_ring(doorbell); });
    return stopwatch.time([&] { doorbell.ring(); });
}

Cost append_advancing(Stopwatch& stopwatch) {
    return append_beside_idle_workers(stopwatch, false);
}

Cost append_waking_all(Stopwatch& stopwatch) {
    return append_beside_idle_workers(stopwatch, true);
}

Cost scan_dense_table(Stopwatch& stopwatch) {
    queue::Queue queue{{.listeners_per_worker = listeners}};
    queue::ListenerTable table{queue::Member{queue, 0}};
    for (std::size_t index = 0; index < listeners; ++index) {
        table.pin(*table.acquire(), Position{listeners - index});
    }
    return stopwatch.time([&] {
        table.rescan();
        require(table.oldest_pin() == Position{1}, "the scan finds the oldest pin");
    });
}

Cost scan_session_structs(Stopwatch& stopwatch) {
    struct Session {
        std::atomic<Position> position;
        // About 1 kB. Exactly 1,024 bytes would be unfair: all positions would share a few cache sets.
        std::array<char, 952> colder_fields;
    };
    std::vector<Session> sessions(listeners);
    for (std::size_t index = 0; index < listeners; ++index) {
        sessions[index].position = Position{listeners - index};
    }
    return stopwatch.time([&] {
        Position oldest = Position::never();
        for (const Session& session : sessions) {
            oldest = std::min(oldest, session.position.load(std::memory_order_relaxed));
        }
        require(oldest == Position{1}, "the scan finds the oldest pin");
    });
}

} // namespace notifyd::bench
