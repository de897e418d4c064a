#include "daemon/supervisor/supervisor.hpp"

#include "config/control_path.hpp"
#include "config/json.hpp"
#include "config/units.hpp"
#include "daemon/access/policy.hpp"
#include "daemon/child/log.hpp"
#include "daemon/cluster/settings.hpp"
#include "daemon/relay/check.hpp"
#include "libcore/base/error.hpp"
#include "libcore/base/text.hpp"

#include <algorithm>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <sys/signalfd.h>

namespace notifyd::supervisor {
namespace {

using nlohmann::json;

/// Not Asio's signal_set: its state is process-wide, and a child would inherit it.
int open_signal_descriptor() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) {
        sigaddset(&signals, number);
    }
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    std::signal(SIGCHLD, SIG_DFL); // If our parent ignored it, children would vanish unreaped.
    return ::signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
}

queue::Options queue_options(const config::Config& config, const std::vector<Role>& roles) {
    using os::HugePages;
    const auto workers = static_cast<unsigned>(config.workers);
    return {.ring_bytes = config.queue_bytes,
            .workers = workers,
            .helpers = static_cast<unsigned>(std::ranges::count_if(roles, &Role::uses_queue)) - workers,
            // The table cannot grow, so leave room for a reload to raise a low limit.
            .listeners_per_worker = std::max(config.max_connections, config::Config{}.max_connections),
            .huge_pages = config.huge_pages == "on"    ? HugePages::on
                          : config.huge_pages == "try" ? HugePages::attempt
                                                       : HugePages::off};
}

std::string join_or_none(const std::vector<std::string>& keys) {
    return keys.empty() ? "nothing" : fmt::format("{}", fmt::join(keys, ", "));
}

} // namespace

config::Config load_settings(const config::Sources& sources) {
    config::Config config = config::load(sources);
    try {
        access::check(config);
        relay::check(config);
    } catch (const Error& error) {
        throw config::Invalid{fmt::format("{}: {}{}{}", printable(sources.file), error.message,
                                          error.hint.empty() ? "" : ". ", error.hint)};
    }
    if (config.cluster) {
        cluster::check(*config.cluster);
    }
    return config;
}

Supervisor::Supervisor(config::Sources sources, config::Config config)
    : sources_{std::move(sources)}, config_{std::move(config)}, signals_{io_, open_signal_descriptor()},
      listeners_{open_listeners(config_)}, metrics_listeners_{open_metrics_listener(config_)},
      control_{io_,
               config_.control_socket.empty() ? config::prepare_default_control_socket(listeners_[0].address)
                                              : config_.control_socket,
               executor()},
      roles_{list_roles(config_, listeners_, metrics_listeners_)}, queue_{queue_options(config_, roles_)},
      children_{io_, roles_, config_, queue_, executor()} {}

void Supervisor::run() {
    spdlog::info("notifyd {} starting; workers: {}, queue: {}, huge pages: {}", NOTIFYD_VERSION,
                 config_.workers, config::format_size(queue_.ring_bytes()), queue_.huge_pages());
    if (config_.max_payload_bytes >= queue_.max_commit_bytes()) {
        spdlog::warn("a transaction may fill only a quarter of queue_bytes, so payloads as long as "
                     "max_payload_bytes will be refused");
    }
    for (const Listener& listener : listeners_) {
        spdlog::info("listening on {}", listener.address);
    }
    for (const Listener& listener : metrics_listeners_) {
        spdlog::info("metrics at http://{}/metrics", listener.address);
    }
    spdlog::info("control socket at {}", printable(control_.path()));
    read_signals();
    tick();
    children_.start();
    while (!stopping_ || children_.any_running()) {
        io_.run_one();
        announce_when_ready();
    }
    spdlog::info("stopped");
}

void Supervisor::read_signals() {
    const auto info = std::make_shared<signalfd_siginfo>();
    signals_.async_read_some(asio::buffer(info.get(), sizeof *info),
                             [this, info](std::error_code error, auto) {
                                 if (error) {
                                     throw std::system_error{error, "cannot read signals"};
                                 }
                                 switch (info->ssi_signo) {
                                 case SIGCHLD: children_.reap(); break;
                                 case SIGHUP: reload([](const control::Outcome&) {}); break;
                                 default: stop(info->ssi_signo == SIGINT ? "SIGINT" : "SIGTERM");
                                 }
                                 read_signals();
                             });
}

void Supervisor::tick() {
    children_.tick();
    service_.alive();
    ticker_.expires_after(tick_interval); // From now, so that ticks missed while frozen are not made up.
    ticker_.async_wait([this](std::error_code) { tick(); });
}

void Supervisor::announce_when_ready() {
    if (!ready_ && !stopping_ && children_.workers_ready()) {
        ready_ = true;
        spdlog::info("ready");
        service_.ready();
    }
}

void Supervisor::stop(std::string_view why) {
    if (std::exchange(stopping_, true)) {
        return;
    }
    spdlog::info("stopping on {}", why);
    service_.stopping();
    children_.stop();
    for (Listener& listener : listeners_) {
        listener.sockets.clear(); // No successor will come, so refuse new clients rather than queue them.
    }
}

void Supervisor::adopt(config::Config config) {
    config_ = std::move(config);
    child::apply_log_level(config_);
    children_.broadcast({{"type", "settings"}, {"config", config_}});
}

void Supervisor::reload(const Respond& respond) {
    if (ready_ && !stopping_) {
        service_.reloading();
    }
    config::Reload plan;
    try {
        plan = config::plan_reload(config_, load_settings(sources_), queue_.listener_positions(0).size());
        check_protected(plan.config, listeners_);
        reload_error_.reset();
    } catch (const std::exception& error) {
        reload_error_ = error.what();
    }
    control::Outcome outcome = json{{"applied", plan.applied}, {"needs_restart", plan.needs_restart}};
    if (reload_error_) {
        spdlog::error("reload failed, and the old settings stay: {}", *reload_error_);
        outcome = control::Failure{"bad_settings", *reload_error_ + " (the old settings stay)"};
    } else {
        adopt(std::move(plan.config));
        needs_restart_ = plan.needs_restart;
        spdlog::info("reloaded the settings; changed: {}", join_or_none(plan.applied));
        if (!needs_restart_.empty()) {
            spdlog::warn("these changes need a restart: {}", join_or_none(needs_restart_));
        }
    }
    // A worker answers in order, so whoever asked can count on the new settings once it has.
    children_.ask(Children::Group::workers, "ping", json::object(), [this, respond, outcome](const auto&) {
        if (ready_ && !stopping_) {
            service_.ready();
        }
        respond(outcome);
    });
}

} // namespace notifyd::supervisor
