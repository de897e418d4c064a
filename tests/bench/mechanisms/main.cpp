#include "tests/bench/mechanisms/stopwatch.hpp"

#include <fmt/ranges.h>

#include <map>
#include <ranges>

int main(int argc, char** argv) try {
    using namespace notifyd::bench;
    const std::map<std::string_view, Cost (*)(Stopwatch&)> cases{
        {"signal-word", round_trip_by_signal_word},
        {"sigusr1", round_trip_by_sigusr1},
        {"condition-variable", round_trip_by_condition_variable},
        {"coalesced", signal_coalesced},
        {"always-ringing", signal_always_ringing},
        {"advancing", append_advancing},
        {"waking-all", append_waking_all},
        {"dense-table", scan_dense_table},
        {"session-structs", scan_session_structs},
    };
    if (argc != 3 || !cases.contains(argv[1])) {
        fmt::print(stderr, "usage: bench_mechanisms {} SECONDS\n", fmt::join(std::views::keys(cases), "|"));
        return 2;
    }
    Stopwatch stopwatch{std::stod(argv[2])};
    const Cost cost = cases.at(argv[1])(stopwatch);
    fmt::print("{{\"wall_ns\":{},\"cpu_ns\":{}}}\n", cost.wall_ns, cost.cpu_ns);
} catch (const std::exception& error) {
    std::fprintf(stderr, "bench_mechanisms: %s\n", error.what());
    return 1;
}
