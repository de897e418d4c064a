#include "daemon/worker/tcp.hpp"

#include <algorithm>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace notifyd::worker::tcp {
namespace {

constexpr int tcp_rto_max_ms = 44; // Since Linux 6.15. Before it, probes back off to two minutes.

/// Left alone, the kernel takes 4 MiB for each stuck listener, and a few hundred of them use up the
/// memory that all TCP sockets share. Bytes in flight do not count, so a long link is not slowed.
constexpr int max_unsent_bytes = 192 << 10;

void set(int socket, int level, int option, std::int64_t value) {
    const int narrow = static_cast<int>(value);
    setsockopt(socket, level, option, &narrow, sizeof narrow);
}

} // namespace

void tune(int socket, std::chrono::milliseconds timeout) {
    const auto seconds = [&](int parts) {
        return std::clamp<std::int64_t>(timeout.count() / 1000 / parts, 1, 32767);
    };
    set(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, max_unsent_bytes);
    set(socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds(2));
    set(socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds(6));
    set(socket, IPPROTO_TCP, TCP_KEEPCNT, 3);
    set(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    // The kernel gives up after 15 of these, so they must not be much shorter than the timeout.
    set(socket, IPPROTO_TCP, tcp_rto_max_ms, std::min<std::int64_t>(120, seconds(3)) * 1000);
}

bool has_vanished(int socket, std::chrono::milliseconds timeout) {
    tcp_info info{};
    socklen_t size = sizeof info;
    return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           (info.tcpi_retransmits >= 2 || info.tcpi_probes >= 2) &&
           info.tcpi_last_ack_recv >= timeout.count();
}

} // namespace notifyd::worker::tcp
