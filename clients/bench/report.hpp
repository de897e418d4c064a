#pragma once

// Everything that notifybench prints.

#include "clients/bench/driver.hpp"
#include "clients/bench/histogram.hpp"

namespace notifyd::bench {

struct TrafficReport {
    double seconds = 0; ///< From the first request to the last delivery.
    double client_cpu_seconds = 0;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::uint64_t churned = 0;
    std::uint64_t caught_up = 0; ///< Deliveries to stuck and resuming listeners.
    double catch_up_seconds = 0;
    Histogram latencies;
    std::vector<Counter> wakeups;
};

struct ConnectReport {
    std::size_t clients;
    std::vector<double> seconds;
};

void print(const Session& session, const TrafficReport& report);
void print(const Session& session, const std::vector<ConnectReport>& reports);

/// With --step, a script can look at the server just before and just after the measurement.
void step_in(const Session& session);
void step_out(const Session& session);

/// One line on standard error, rewritten a few times a second.
class Progress {
public:
    explicit Progress(const Session& session) : enabled_{session.progress} {}
    ~Progress() { clear(); }

    bool due(Nanoseconds time) const { return enabled_ && time >= next_; }
    void show(const std::string& line);
    void show_traffic(double seconds, std::uint64_t sent, std::uint64_t received);
    void clear();

private:
    bool enabled_;
    Nanoseconds next_ = 0;
};

} // namespace notifyd::bench
