#pragma once

#include "config/load.hpp"
#include "daemon/supervisor/children.hpp"
#include "daemon/supervisor/service_manager.hpp"
#include "libcore/queue/queue.hpp"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>

namespace notifyd::supervisor {

/// The first process. It owns the sockets and the queue, keeps the children running, and never serves
/// a client or takes the queue's lock. It has one thread, so that it can fork.
class Supervisor {
public:
    /// Throws if it cannot have its ports, its memory or its control socket.
    Supervisor(config::Sources sources, config::Config config);

    /// Until it has been stopped and every child has ended.
    void run();

private:
    // supervisor.cpp: the daemon's life.
    void read_signals();
    void tick();
    void announce_when_ready();
    void stop(std::string_view why);
    void adopt(config::Config config);
    void reload(const Respond& respond);

    // commands.cpp: the control socket's commands.
    using Arguments = const nlohmann::json&;
    Execute executor();
    void on_status(Arguments, const Respond& respond);
    void on_stats(Arguments, const Respond& respond);
    void on_reset_stats(Arguments, const Respond& respond);
    void on_workers(Arguments, const Respond& respond);
    void on_clients(Arguments, const Respond& respond);
    void on_channels(Arguments, const Respond& respond);
    void on_queue(Arguments, const Respond& respond);
    void on_config(Arguments, const Respond& respond);
    void on_reload(Arguments, const Respond& respond);
    void on_log_level(Arguments, const Respond& respond);
    void on_terminate(Arguments, const Respond& respond);
    void on_shutdown(Arguments, const Respond& respond);
    void on_help(Arguments, const Respond& respond);
    nlohmann::json vital_signs() const;

    config::Sources sources_;
    config::Config config_;
    asio::io_context io_{1};
    asio::posix::stream_descriptor signals_;
    asio::steady_timer ticker_{io_};
    ServiceManager service_;
    std::vector<Listener> listeners_;
    std::vector<Listener> metrics_listeners_;
    ControlServer control_;
    std::vector<Role> roles_;
    queue::Queue queue_;
    Children children_;

    std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    std::vector<std::string> needs_restart_;
    std::optional<std::string> reload_error_;
    bool ready_ = false;
    bool stopping_ = false;
};

/// Loads the settings, and checks the verifiers and certificates in them. Throws.
[[nodiscard]] config::Config load_settings(const config::Sources& sources);

} // namespace notifyd::supervisor
