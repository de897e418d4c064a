#pragma once

#include "daemon/child/link.hpp"
#include "daemon/supervisor/health.hpp"
#include "daemon/supervisor/roles.hpp"

#include <asio/steady_timer.hpp>
#include <nlohmann/json_fwd.hpp>

namespace notifyd::supervisor {

/// Keeps one role filled: starts its process, kills it if it hangs, and replaces it when it ends.
class ChildProcess {
public:
    using OnMessage = std::function<void(ChildProcess&, nlohmann::json)>;

    ChildProcess(asio::io_context& io, Role role, unsigned index, const config::Config& config,
                 queue::Queue& queue, OnMessage on_message);

    const Role& role() const { return role_; }
    unsigned index() const { return index_; }
    pid_t pid() const { return pid_; }
    bool running() const { return pid_ != 0; }
    bool ready() const { return ready_; }
    std::uint64_t restarts() const { return restarts_; }
    nlohmann::json describe() const;

    void start();
    void tick();
    /// For good. It is killed if it takes too long.
    void stop();
    /// With the status from waitpid.
    void reaped(int status);
    /// Dropped if there is no process.
    void send(const nlohmann::json& message);

private:
    void receive(nlohmann::json message);
    void start_later(bool killed);
    void kill(std::string_view why);
    Milliseconds age() const;

    asio::io_context& io_;
    Role role_;
    unsigned index_;
    const config::Config& config_;
    queue::Queue& queue_;
    OnMessage on_message_;

    pid_t pid_ = 0;
    std::optional<child::Link> link_;
    std::chrono::steady_clock::time_point started_;
    bool ready_ = false;
    bool killed_ = false;
    std::optional<Milliseconds> stopping_for_;
    std::uint64_t messages_ = 0; ///< The heartbeat of a helper with no queue slot.
    std::uint64_t restarts_ = 0;
    std::string last_exit_;
    Pulse pulse_;
    Backoff backoff_;
    asio::steady_timer restart_timer_;
};

} // namespace notifyd::supervisor
