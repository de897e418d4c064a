#pragma once

#include "libcore/os/clock.hpp"
#include "libcore/queue/member.hpp"

#include <functional>

namespace notifyd::bench {

/// Of one operation.
struct Cost {
    double wall_ns;
    double cpu_ns; ///< In all the processes involved.
};

/// Times an operation, with the child processes that take part in it.
class Stopwatch {
public:
    explicit Stopwatch(double seconds) : duration_ns_{static_cast<std::int64_t>(seconds * 1e9)} {}
    Stopwatch(const Stopwatch&) = delete;
    Stopwatch& operator=(const Stopwatch&) = delete;
    ~Stopwatch();

    /// Repeats `body` in a new process until the stopwatch ends.
    void fork(const std::function<void()>& body);

    template <class Operation>
    Cost time(Operation operation) const {
        constexpr int operations_per_reading = 64;
        const std::int64_t start_cpu_ns = cpu_ns();
        const std::int64_t start_ns = os::monotonic_ns();
        double count = 0;
        for (; os::monotonic_ns() - start_ns < duration_ns_; count += operations_per_reading) {
            for (int index = 0; index < operations_per_reading; ++index) {
                operation();
            }
        }
        return {static_cast<double>(os::monotonic_ns() - start_ns) / count,
                static_cast<double>(cpu_ns() - start_cpu_ns) / count};
    }

private:
    std::int64_t cpu_ns() const;

    std::int64_t duration_ns_;
    std::vector<pid_t> children_;
};

void wait_for_ring(const os::Doorbell& doorbell);
/// Sleeps as a worker does, but never polls first.
void wait_for_signal(const queue::Member& member);

Cost round_trip_by_signal_word(Stopwatch& stopwatch);
Cost round_trip_by_sigusr1(Stopwatch& stopwatch);
Cost round_trip_by_condition_variable(Stopwatch& stopwatch);

Cost signal_coalesced(Stopwatch& stopwatch);
Cost signal_always_ringing(Stopwatch& stopwatch);

Cost append_advancing(Stopwatch& stopwatch);
Cost append_waking_all(Stopwatch& stopwatch);

Cost scan_dense_table(Stopwatch& stopwatch);
Cost scan_session_structs(Stopwatch& stopwatch);

} // namespace notifyd::bench
