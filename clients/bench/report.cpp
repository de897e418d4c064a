#include "clients/bench/report.hpp"

#include "libcore/base/text.hpp"
#include "libcore/os/fd.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <iostream>

namespace notifyd::bench {
namespace {

using Json = nlohmann::ordered_json;

double per_second(std::uint64_t count, double seconds) {
    return seconds > 0 ? static_cast<double>(count) / seconds : 0;
}

std::string rate_text(std::uint64_t count, double seconds) {
    const double rate = per_second(count, seconds);
    if (rate >= 1e6) {
        return fmt::format("{:.2f} M/s", rate / 1e6);
    }
    return rate >= 1e4 ? fmt::format("{:.1f} k/s", rate / 1e3) : fmt::format("{:.0f}/s", rate);
}

std::vector<Counter> quantiles(const Histogram& latencies) {
    return {{"p50", latencies.quantile(0.5)},
            {"p99", latencies.quantile(0.99)},
            {"p99.9", latencies.quantile(0.999)},
            {"max", latencies.longest()}};
}

std::vector<Counter> decades(const Histogram& latencies) {
    constexpr std::array names{"< 0.01 ms", "0.01-0.1 ms", "0.1-1 ms", "1-10 ms", "10-100 ms", "> 100 ms"};
    std::vector<Counter> counters;
    for (const std::uint64_t count : latencies.decades()) {
        counters.push_back({names.at(counters.size()), static_cast<std::int64_t>(count)});
    }
    return counters;
}

void print_bars(std::string_view title, const std::vector<Counter>& counters) {
    constexpr double width = 40;
    double total = 0;
    for (const Counter& counter : counters) {
        total += static_cast<double>(std::max<std::int64_t>(counter.value, 0));
    }
    fmt::print("\n{}\n", title);
    for (const auto& [name, value] : counters) {
        const double share = value > 0 ? static_cast<double>(value) / total : 0;
        fmt::print("  {:<20} {:<40} {:>5.1f}% {:>11}\n", printable(name),
                   std::string(static_cast<std::size_t>(std::ceil(share * width)), '#'), share * 100, value);
    }
}

void print_text(const TrafficReport& report) {
    const auto print_rate = [](std::string_view label, std::uint64_t count, double seconds) {
        fmt::print("{:<10} {:>12} in {:.2f} s  {:>12}\n", label, count, seconds, rate_text(count, seconds));
    };
    print_rate("sent", report.sent, report.seconds);
    print_rate("received", report.received, report.seconds);
    if (report.churned > 0) {
        print_rate("churned", report.churned, report.seconds);
    }
    if (report.caught_up > 0) {
        print_rate("caught up", report.caught_up, report.catch_up_seconds);
    }
    fmt::print("notifybench itself used {:.0f}% of a CPU\n",
               100 * report.client_cpu_seconds / report.seconds);
    if (report.latencies.count() > 0) {
        std::string title = "Latency:";
        for (const auto& [name, time] : quantiles(report.latencies)) {
            title += fmt::format("  {} {:.3f} ms", name, to_seconds(time) * 1e3);
        }
        print_bars(title, decades(report.latencies));
    }
    // Shares only mean something within each kind.
    std::vector<Counter> decisions;
    std::vector<Counter> wakeups;
    for (const Counter& counter : report.wakeups) {
        (counter.name.ends_with("necessary_wakeups") ? wakeups : decisions).push_back(counter);
    }
    if (!report.wakeups.empty()) {
        print_bars("Decisions to signal", decisions);
        print_bars("Wake-ups", wakeups);
    }
}

Json to_json(const TrafficReport& report) {
    Json json{{"seconds", report.seconds},
              {"sent", report.sent},
              {"received", report.received},
              {"sent_per_second", per_second(report.sent, report.seconds)},
              {"received_per_second", per_second(report.received, report.seconds)},
              {"churned", report.churned},
              {"caught_up", report.caught_up},
              {"caught_up_per_second", per_second(report.caught_up, report.catch_up_seconds)},
              {"client_cpu_seconds", report.client_cpu_seconds}};
    if (report.latencies.count() > 0) {
        for (const auto& [name, time] : quantiles(report.latencies)) {
            json["latency_us"][name] = static_cast<double>(time) / 1e3;
        }
        for (const auto& [name, count] : decades(report.latencies)) {
            json["histogram"][name] = count;
        }
    }
    for (const auto& [name, count] : report.wakeups) {
        json["wakeups"][name] = count;
    }
    return json;
}

} // namespace

void print(const Session& session, const TrafficReport& report) {
    if (session.json) {
        fmt::print("{}\n", to_json(report).dump());
    } else {
        print_text(report);
    }
}

void print(const Session& session, const std::vector<ConnectReport>& reports) {
    if (session.json) {
        Json json;
        for (const auto& [clients, seconds] : reports) {
            json["connect"].push_back({{"clients", clients}, {"seconds", seconds}});
        }
        fmt::print("{}\n", json.dump());
        return;
    }
    fmt::print("clients  best us each  seconds for each run\n");
    for (const auto& [clients, seconds] : reports) {
        fmt::print("{:>7}  {:>12.1f}  {:.3f}\n", clients,
                   std::ranges::min(seconds) * 1e6 / static_cast<double>(clients), fmt::join(seconds, "  "));
    }
}

void step_in(const Session& session) {
    if (session.step) {
        fmt::print("ready\n");
        step_out(session);
    }
}

void step_out(const Session& session) {
    if (std::fflush(stdout) != 0) {
        os::throw_errno("cannot write the report");
    }
    if (std::string line; session.step) {
        std::getline(std::cin, line);
    }
}

void Progress::show(const std::string& line) {
    fmt::print(stderr, "\r{}\x1b[K", line);
    next_ = now() + from_seconds(0.25);
}

void Progress::show_traffic(double seconds, std::uint64_t sent, std::uint64_t received) {
    show(fmt::format("{:.1f} s: {} sent ({}), {} received ({})", seconds, sent, rate_text(sent, seconds),
                     received, rate_text(received, seconds)));
}

void Progress::clear() {
    if (std::exchange(next_, 0) != 0) {
        std::fputs("\r\x1b[K", stderr);
    }
}

} // namespace notifyd::bench
