#include "daemon/supervisor/child_process.hpp"

#include "daemon/supervisor/spawn.hpp"
#include "libcore/base/text.hpp"
#include "libcore/queue/queue.hpp"

#include <nlohmann/json.hpp>
#include <spdlog/spdlog.h>
#include <sys/wait.h>

namespace notifyd::supervisor {
namespace {

/// Publishers may have to wait this long for a child whose place in the queue is kept.
constexpr Milliseconds longest_kept_place{1000};

std::string describe_exit(int status) {
    return WIFSIGNALED(status)
               ? fmt::format("killed by signal {} ({})", WTERMSIG(status), ::strsignal(WTERMSIG(status)))
               : fmt::format("exited with status {}", WEXITSTATUS(status));
}

} // namespace

ChildProcess::ChildProcess(asio::io_context& io, Role role, unsigned index, const config::Config& config,
                           queue::Queue& queue, OnMessage on_message)
    : io_{io}, role_{std::move(role)}, index_{index}, config_{config}, queue_{queue},
      on_message_{std::move(on_message)}, restart_timer_{io} {
    if (role_.prepare) {
        role_.prepare(queue_, index_);
    }
}

nlohmann::json ChildProcess::describe() const {
    using nlohmann::json;
    const char* state = !running() ? "down" : stopping_for_ ? "stopping" : ready_ ? "running" : "starting";
    return {{"index", index_},       {"name", role_.name},
            {"kind", role_.kind},    {"pid", running() ? json(pid_) : json{}},
            {"state", state},        {"uptime_seconds", running() ? age().count() / 1000 : 0},
            {"restarts", restarts_}, {"last_exit", last_exit_.empty() ? json{} : json(last_exit_)}};
}

void ChildProcess::start() {
    started_ = std::chrono::steady_clock::now();
    try {
        Spawned spawned = spawn(role_, index_, config_, queue_);
        pid_ = spawned.pid;
        // A closed link needs no handling: SIGCHLD follows, or the child counts as hung.
        link_.emplace(
            io_, std::move(spawned.link), [this](nlohmann::json message) { receive(std::move(message)); },
            [] {});
        spdlog::debug("started {} as process {}", printable(role_.name), pid_);
    } catch (const std::system_error& error) {
        spdlog::error("cannot start {}: {}", printable(role_.name), error.what());
        if (running()) {
            kill("cannot be reached");
        } else {
            start_later(false);
        }
    }
}

void ChildProcess::tick() {
    if (!running() || killed_) {
        return;
    }
    if (stopping_for_) {
        *stopping_for_ += tick_interval;
    }
    if (pulse_.hung(role_.uses_queue ? queue_.heartbeat(index_) : messages_, config_.worker_timeout)) {
        kill(fmt::format("has not responded for {} ms (worker_timeout)", config_.worker_timeout.count()));
    } else if (stopping_for_ && *stopping_for_ > role_.time_to_stop) {
        kill("did not stop in time");
    }
}

void ChildProcess::stop() {
    if (stopping_for_) {
        return;
    }
    stopping_for_.emplace(0);
    if (role_.uses_queue && running()) {
        queue_.signal(index_, queue::Reason::stop);
    } else {
        send({{"type", "stop"}});
    }
}

void ChildProcess::reaped(int status) {
    last_exit_ = describe_exit(status);
    if (!stopping_for_ || status != 0) {
        spdlog::error("{} (process {}) {}", printable(role_.name), pid_, last_exit_);
    }
    pid_ = 0;
    ready_ = killed_ = false;
    pulse_ = {};
    link_.reset();
    if (role_.uses_queue) {
        queue_.reap(index_);
    }
    start_later(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

void ChildProcess::send(const nlohmann::json& message) {
    if (link_) {
        link_->send(message);
    }
}

void ChildProcess::receive(nlohmann::json message) {
    ++messages_;
    if (message["type"] == "ready") {
        ready_ = true;
        if (stopping_for_ && role_.uses_queue) {
            queue_.signal(index_, queue::Reason::stop); // Joining the queue cleared the first one.
        }
    }
    try {
        on_message_(*this, std::move(message));
    } catch (const nlohmann::json::exception& error) {
        // A child's bug must cost that child, and not the daemon.
        kill(fmt::format("sent a malformed message ({})", printable(error.what())));
    }
}

void ChildProcess::start_later(bool killed) {
    if (stopping_for_) {
        return;
    }
    const Milliseconds delay = backoff_.after_death(age(), killed);
    if (delay > tick_interval) {
        spdlog::warn("{} keeps failing; starting it again in {} ms", printable(role_.name), delay.count());
    }
    if (role_.uses_queue && delay > longest_kept_place) {
        queue_.release_place(index_);
    }
    restart_timer_.expires_after(delay);
    restart_timer_.async_wait([this](std::error_code cancelled) {
        if (!cancelled && !stopping_for_) {
            ++restarts_;
            start();
        }
    });
}

void ChildProcess::kill(std::string_view why) {
    spdlog::error("{} (process {}) {}; killing it", printable(role_.name), pid_, why);
    killed_ = true;
    ::kill(pid_, SIGKILL);
}

Milliseconds ChildProcess::age() const {
    return std::chrono::duration_cast<Milliseconds>(std::chrono::steady_clock::now() - started_);
}

} // namespace notifyd::supervisor
