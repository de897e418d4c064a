#pragma once

#include "config/config.hpp"
#include "libcore/os/fd.hpp"

#include <string>
#include <vector>

namespace notifyd::supervisor {

/// One address that is served. The supervisor holds its sockets for as long as it runs, so that
/// connections queued for a dead worker wait for its successor.
struct Listener {
    std::string address; ///< HOST:PORT, with the real port.
    bool loopback;
    std::vector<os::Fd> sockets; ///< One for each worker; only one, to share, if it came from systemd.

    int socket_for(unsigned worker) const { return sockets[worker % sockets.size()].get(); }
};

/// The sockets passed by systemd if there are any, else those of `config.listen`. Nothing is bound
/// that the settings may not serve. Throws, with a line for the operator.
[[nodiscard]] std::vector<Listener> open_listeners(const config::Config& config);

/// Empty if metrics are off.
[[nodiscard]] std::vector<Listener> open_metrics_listener(const config::Config& config);

/// The checks of open_listeners(), with nothing bound.
void check_listen_addresses(const config::Config& config);

/// Throws config::Invalid if the settings would leave one of these addresses unprotected.
void check_protected(const config::Config& config, const std::vector<Listener>& listeners);

} // namespace notifyd::supervisor
