#include "config/control_path.hpp"

#include "config/config.hpp"
#include "libcore/os/fd.hpp"

#include <algorithm>
#include <filesystem>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace notifyd::config {
namespace {

/// It depends on no variable, so that every shell of a user agrees on it.
std::string user_directory() {
    return fmt::format("/tmp/notifyd-{}", ::geteuid());
}

/// Anyone can make a directory of that name first.
bool is_private(const std::string& directory) {
    struct stat file{};
    return ::lstat(directory.c_str(), &file) == 0 && S_ISDIR(file.st_mode) && file.st_uid == ::geteuid() &&
           (file.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string socket_for(const std::string& address) {
    return fmt::format("{}/{}.sock", user_directory(), address);
}

std::vector<std::string> user_sockets() {
    std::vector<std::string> sockets;
    if (is_private(user_directory())) {
        for (const auto& entry : std::filesystem::directory_iterator{user_directory()}) {
            if (is_served(entry.path())) {
                sockets.push_back(entry.path());
            }
        }
    }
    std::ranges::sort(sockets);
    return sockets;
}

} // namespace

std::string prepare_default_control_socket(const std::string& address) {
    const std::string directory = user_directory();
    ::mkdir(directory.c_str(), S_IRWXU);
    if (!is_private(directory)) {
        throw std::runtime_error{fmt::format("cannot make {} a directory of this user's alone, for the "
                                             "control socket; choose a place with --control-socket",
                                             directory)};
    }
    return socket_for(address);
}

std::string find_control_socket() {
    if (const char* chosen = std::getenv("NOTIFYD_CONTROL_SOCKET"); chosen != nullptr && *chosen != '\0') {
        return chosen;
    }
    const std::vector<std::string> sockets = user_sockets();
    if (std::string usual = socket_for(Config{}.listen.front()); std::ranges::count(sockets, usual) != 0) {
        return usual;
    }
    if (is_served(system_control_socket)) {
        return system_control_socket;
    }
    if (sockets.size() == 1) {
        return sockets.front();
    }
    if (sockets.empty()) {
        throw std::runtime_error{fmt::format("found no running notifyd at {} or in {}; if its control socket "
                                             "is elsewhere, give it with --control-socket",
                                             system_control_socket, user_directory())};
    }
    throw std::runtime_error{fmt::format("several daemons are running; choose one with --control-socket: {}",
                                         fmt::join(sockets, ", "))};
}

bool is_served(const std::string& socket_path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
    const os::Fd probe{::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    return ::connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
           errno == EAGAIN || errno == EACCES;
}

} // namespace notifyd::config
