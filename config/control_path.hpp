#pragma once

#include <string>

namespace notifyd::config {

/// Where the system service has its control socket.
inline constexpr const char* system_control_socket = "/run/notifyd/control.sock";

/// Where a daemon that serves `address` (HOST:PORT) puts its control socket unless it is told otherwise:
/// in a directory that only this user can enter, which is created. Throws std::runtime_error.
[[nodiscard]] std::string prepare_default_control_socket(const std::string& address);

/// The socket that a client should use unless it is told otherwise: $NOTIFYD_CONTROL_SOCKET, else this
/// user's daemon on the default address, else the system service, else this user's only daemon.
/// Throws std::runtime_error, saying what to do, if there is none or there are several.
[[nodiscard]] std::string find_control_socket();

/// Whether a process accepts connections on this Unix socket, or might: we may not be allowed to try.
[[nodiscard]] bool is_served(const std::string& socket_path);

} // namespace notifyd::config
