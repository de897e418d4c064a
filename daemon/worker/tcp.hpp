#pragma once

#include <chrono>

namespace notifyd::worker::tcp {

/// Turns off Nagle's delay, bounds what the kernel holds for a peer that does not read, and has it
/// probe a silent peer so that it is found within `timeout`.
void tune(int socket, std::chrono::milliseconds timeout);

/// Keepalive does nothing while data is unacknowledged, and TCP_USER_TIMEOUT would also end a peer
/// that is only slow. A slow peer answers probes, so this looks for one that answers nothing.
bool has_vanished(int socket, std::chrono::milliseconds timeout);

} // namespace notifyd::worker::tcp
