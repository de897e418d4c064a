#include "clients/bench/commands.hpp"
#include "clients/bench/traffic.hpp"

#include <CLI/CLI.hpp>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>

namespace notifyd::bench {
namespace {

constexpr double max_request_bytes = 4e9; ///< Of all publishers' windows together.

CLI::Range between(std::size_t least, std::size_t most) {
    // Signed, so that -1 is refused and not read as a huge number.
    return {static_cast<std::int64_t>(least), static_cast<std::int64_t>(most)};
}

/// An option whose values are the names of an enum's members, in their order.
template <class Enum>
CLI::Option* add_choice(CLI::App& command, const std::string& flag, Enum& value,
                        const std::vector<std::string>& names, const std::string& help) {
    const auto store = [&value, names](const std::string& name) {
        value = static_cast<Enum>(std::ranges::find(names, name) - names.begin());
    };
    return command.add_option_function<std::string>(flag, store, help)
        ->check(CLI::IsMember(names))
        ->default_str(names.front());
}

CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help, Session& session) {
    CLI::App& command = *app.add_subcommand(name, help);
    command.add_option("url", session.url,
                       "postgresql://... as libpq reads it, redis://HOST:PORT or nats://HOST:PORT");
    command.add_flag("--json", session.json, "Print the report as one line of JSON");
    command.add_flag("--progress", session.progress, "Show the progress line even without a terminal");
    command.add_flag(
        "--step", session.step,
        "For scripts: print 'ready' and read a line before measuring, and read one before closing");
    command.add_option("--timeout", session.timeout_s, "Fail when the server is this many seconds late")
        ->check(CLI::Range(0.001, 1e6));
    return command;
}

void add_traffic_options(CLI::App& command, Workload& workload) {
    command.add_option("--channels", workload.channels, "Busy channels")->check(between(1, max_names));
    command.add_option("--listeners", workload.listeners, "Listeners on each channel")
        ->check(between(0, max_names));
    command.add_option("--idle", workload.idle, "Further listeners, each on a quiet channel")
        ->check(between(0, max_names));
    command.add_option("--batch", workload.batch, "Notifications in each transaction")
        ->check(between(1, 1'000'000));
    command
        .add_option("--payload", workload.payload_bytes, "Payload bytes; below 8, order cannot be checked")
        ->check(between(0, 1 << 28));
    add_choice(command, "--payload-kind", workload.payload_kind, {"plain", "json", "varied"},
               "Letters; JSON with quotes and, from about 100 bytes, non-ASCII text; or letters of which the "
               "first differs within a window");
    add_choice(command, "--mode", workload.mode, {"simple", "prepared", "unprepared"},
               "NOTIFY, or SELECT pg_notify($1,$2) parsed once or every time");
    CLI::Option* const duration =
        command.add_option("--duration", workload.duration_s, "Seconds to publish for")
            ->check(CLI::Range(0.001, 1e6));
    command.add_option("--count", workload.count, "Publish this many notifications, however long it takes")
        ->check(between(1, INT64_MAX))
        ->excludes(duration);
    command.add_flag("--positions", workload.positions, "notifyd: listeners set notifyd.positions");
    add_choice(command, "--placement", workload.placement, {"any", "same", "different"},
               "notifyd: put all publishers on one worker, and all listeners on that or another")
        ->needs(command.add_option("--workers", workload.workers, "notifyd: how many workers it has")
                    ->check(between(1, 1024)));
}

void add_throughput_options(CLI::App& command, Workload& workload) {
    add_traffic_options(command, workload);
    command.add_option("--publishers", workload.publishers, "Publishers, each using every channel")
        ->check(between(1, max_publishers));
    command.add_option("--window", workload.window, "Unacknowledged transactions for each publisher")
        ->check(between(1, 1'000'000));
    command
        .add_option("--channels-per-listener", workload.channels_per_listener,
                    "Channels that a listener takes")
        ->check(between(1, max_names));
    command.add_option("--skew", workload.skew, "Channel n gets traffic in proportion to 1/n^skew")
        ->check(CLI::Range(0.0, 10.0));
    command
        .add_option("--churn", workload.churners, "Further clients that listen and unlisten without a pause")
        ->check(between(0, max_names));
    command
        .add_option("--stuck", workload.stuck, "Further listeners on each channel that only read at the end")
        ->check(between(0, max_names));
    command
        .add_option("--resuming", workload.resuming,
                    "notifyd: further listeners that replay it all at the end")
        ->check(between(0, max_names));
    command.add_option("--prefixes", workload.prefixes, "notifyd: listen by prefix, to this many in all")
        ->check(between(0, max_names));
}

void add_latency_options(CLI::App& command, Workload& workload) {
    add_traffic_options(command, workload);
    command.add_option("--notifiers", workload.publishers, "Publishers on each channel")
        ->check(between(1, max_publishers));
    CLI::Option* const sleep =
        command.add_option("--sleep", workload.sleep_s, "Seconds between transactions")
            ->check(CLI::Range(0.0, 1e6));
    CLI::Option* const growth = command
                                    .add_option("--sleep-exp", workload.sleep_growth,
                                                "Each further channel's pause grows by this factor")
                                    ->check(CLI::Range(0.001, 1e3));
    const auto fix_rate = [&workload](double rate) {
        workload.pacing = Pacing::rate;
        workload.rate = rate;
        workload.window = 1024;
    };
    CLI::Option* const rate =
        command
            .add_option_function<double>(
                "--rate", fix_rate, "Offer this many notifications a second, each timed from when it was due")
            ->check(CLI::Range(0.01, 1e8))
            ->excludes(sleep, growth);
    command
        .add_flag_callback(
            "--ping", [&workload] { workload.pacing = Pacing::ping; },
            "Publish again as soon as everything has been delivered")
        ->excludes(sleep, growth, rate);
}

void check(const Workload& workload) {
    if (workload.placement == Placement::different && workload.workers < 2) {
        throw std::runtime_error{"--placement different needs two workers or more"};
    }
    const std::size_t publishers = workload.publishers * (workload.timed ? workload.channels : 1);
    if (static_cast<double>(publishers * workload.window) *
            static_cast<double>(workload.batch * (workload.payload_bytes + 64)) >
        max_request_bytes) {
        throw std::runtime_error{"more than 4 GB would be in flight: use a smaller window, batch or payload"};
    }
}

void prepare_process() {
    std::signal(SIGPIPE, SIG_IGN);
    rlimit descriptors{};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
}

int run(int argc, char** argv) {
    Session session{.progress = isatty(STDERR_FILENO) == 1};
    Workload flood;
    Workload timed{.publishers = 1, .pacing = Pacing::sleep, .window = 1, .timed = true};
    ConnectPlan plan;

    CLI::App app{"Measures notifyd, PostgreSQL, Redis or NATS, and checks every delivery.", "notifybench"};
    app.set_version_flag("--version", "notifybench " NOTIFYD_VERSION);
    app.option_defaults()->always_capture_default();
    app.require_subcommand(1);
    CLI::App& latency = add_command(app, "latency", "Time from publishing to receipt", session);
    add_latency_options(latency, timed);
    CLI::App& throughput = add_command(app, "throughput", "Deliveries a second", session);
    add_throughput_options(throughput, flood);
    for (CLI::App* const command : {&latency, &throughput}) {
        command
            ->add_option("--publish-to", session.publish_url,
                         "notifyd: publish to this URL, a PostgreSQL that it relays or another node")
            ->excludes("--placement");
    }
    CLI::App& connect =
        add_command(app, "connect", "Time for clients to connect and listen, one by one", session);
    connect.add_option("--clients", plan.clients, "How many; a list with commas")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(between(1, max_names));
    connect.add_option("--repeats", plan.repeats, "Runs for each number of clients")->check(between(1, 1000));
    CLI11_PARSE(app, argc, argv);

    prepare_process();
    if (connect) {
        measure_connecting(session, plan);
    } else {
        const Workload& workload = latency ? timed : flood;
        check(workload);
        measure_traffic(session, workload);
    }
    return 0;
}

} // namespace
} // namespace notifyd::bench

int main(int argc, char** argv) {
    try {
        return notifyd::bench::run(argc, argv);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "notifybench: %s\n", error.what());
        return 1;
    }
}
