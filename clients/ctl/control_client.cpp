#include "clients/ctl/control_client.hpp"

#include "clients/ctl/connection.hpp"
#include "config/control_path.hpp"
#include "libcore/base/text.hpp"
#include "libcore/os/fd.hpp"
#include "protocol/control/message.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>

namespace notifyd::ctl {

ControlClient::ControlClient(std::string path) : path_{std::move(path)} {
    try {
        path_ = path_.empty() ? config::find_control_socket() : path_;
    } catch (const std::runtime_error& error) {
        throw Fault{Exit::unreachable, printable(error.what())};
    }
}

nlohmann::json ControlClient::ask(const nlohmann::json& request) const {
    auto reply = nlohmann::json::parse(exchange(control::to_line(request)), nullptr, false);
    if (!reply.contains("ok")) {
        throw Fault{Exit::unreachable, fmt::format("no answer of notifyd's came from {}", printable(path_))};
    }
    if (reply["ok"] != true) {
        throw Fault{Exit::refused, one_line(reply["error"].value("message", "refused"))};
    }
    return std::move(reply["result"]);
}

std::string ControlClient::exchange(const std::string& line) const {
    sockaddr_un address{.sun_family = AF_UNIX};
    if (path_.copy(address.sun_path, sizeof address.sun_path - 1) < path_.size()) {
        errno = ENAMETOOLONG;
        fail("connect to");
    }
    const os::Fd socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    const timeval patience{.tv_sec = 30};
    for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO}) {
        ::setsockopt(socket.get(), SOL_SOCKET, direction, &patience, sizeof patience);
    }
    if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        fail("connect to");
    }
    if (::send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL) < 0) {
        fail("write to");
    }
    std::string reply;
    std::array<char, 64 << 10> chunk{};
    for (ssize_t count = 1; count != 0 && !reply.ends_with('\n');) {
        count = ::recv(socket.get(), chunk.data(), chunk.size(), 0);
        if (count < 0 && errno != EINTR) {
            fail("read from");
        }
        reply.append(chunk.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
    return reply;
}

void ControlClient::fail(const char* action) const {
    const int error = errno == EAGAIN ? ETIMEDOUT : errno;
    const char* advice = error == EACCES                            ? "; use sudo, or join the daemon's group"
                         : error == ENOENT || error == ECONNREFUSED ? "; is notifyd running?"
                                                                    : "";
    throw Fault{Exit::unreachable,
                fmt::format("cannot {} {}: {}{}", action, printable(path_), std::strerror(error), advice)};
}

} // namespace notifyd::ctl
