#include "daemon/supervisor/listeners.hpp"

#include "config/load.hpp"
#include "config/units.hpp"
#include "libcore/base/text.hpp"

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <fmt/format.h>
#include <systemd/sd-daemon.h>
#include <thread>

namespace notifyd::supervisor {
namespace {

using Endpoint = asio::ip::tcp::endpoint;

std::string name_of(const Endpoint& endpoint) {
    const std::string host = endpoint.address().to_string();
    return fmt::format("{}:{}", endpoint.address().is_v6() ? "[" + host + "]" : host, endpoint.port());
}

Endpoint endpoint_of(const os::Fd& socket) {
    Endpoint endpoint;
    auto size = static_cast<socklen_t>(endpoint.capacity());
    ::getsockname(socket.get(), endpoint.data(), &size);
    return endpoint;
}

/// A name may stand for several addresses. Asio starts no thread for a blocking lookup.
std::vector<Endpoint> resolve(const std::vector<std::string>& addresses) {
    using Resolver = asio::ip::tcp::resolver;
    asio::io_context io;
    std::vector<Endpoint> endpoints;
    for (const std::string& address : addresses) {
        const auto [host, port] = config::parse_address(address).value();
        std::error_code error;
        const auto flags = host == "*" ? Resolver::passive | Resolver::address_configured : Resolver::passive;
        const auto found = Resolver{io}.resolve(host == "*" ? "" : host, std::to_string(port), flags, error);
        if (error) {
            throw config::Invalid{fmt::format("cannot resolve {}: {}", printable(address), error.message())};
        }
        for (const auto& entry : found) {
            if (std::ranges::count(endpoints, entry.endpoint()) == 0) {
                endpoints.push_back(entry.endpoint());
            }
        }
    }
    return endpoints;
}

std::vector<Endpoint> permitted_endpoints(const config::Config& config) {
    std::vector<Endpoint> endpoints = resolve(config.listen);
    for (const Endpoint& endpoint : endpoints) {
        if (!endpoint.address().is_loopback()) {
            config::check_remote_access(config, name_of(endpoint));
        }
    }
    return endpoints;
}

void turn_on(const os::Fd& socket, int level, int option) {
    const int on = 1;
    ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

os::Fd listen_on(const Endpoint& endpoint, bool join) {
    // The workers of a supervisor that was just killed hold its port for a moment longer.
    for (int attempts_left = 10;; --attempts_left) {
        os::Fd socket{::socket(endpoint.protocol().family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
        if (socket) {
            turn_on(socket, SOL_SOCKET, SO_REUSEADDR);
            if (join) {
                turn_on(socket, SOL_SOCKET, SO_REUSEPORT);
            }
            if (endpoint.address().is_v6()) {
                turn_on(socket, IPPROTO_IPV6, IPV6_V6ONLY);
            }
            constexpr int backlog = 65535; // The kernel cuts it to net.core.somaxconn.
            if (::bind(socket.get(), endpoint.data(), endpoint.size()) == 0 &&
                ::listen(socket.get(), backlog) == 0) {
                return socket;
            }
        }
        if (const int error = errno; error != EADDRINUSE || attempts_left == 0) {
            throw std::system_error{error, std::generic_category(), "cannot listen on " + name_of(endpoint)};
        }
        std::this_thread::sleep_for(std::chrono::milliseconds{50});
    }
}

/// The first socket gets SO_REUSEPORT only once it listens. So it fails against any other server,
/// a second notifyd included, and with no moment at which two could both succeed.
Listener open_group(const Endpoint& wanted, std::size_t size) {
    os::Fd first = listen_on(wanted, false);
    const Endpoint bound = endpoint_of(first);
    Listener listener{name_of(bound), bound.address().is_loopback()};
    listener.sockets.push_back(std::move(first));
    while (listener.sockets.size() < size) {
        turn_on(listener.sockets.front(), SOL_SOCKET, SO_REUSEPORT);
        listener.sockets.push_back(listen_on(bound, true));
    }
    return listener;
}

std::vector<Listener> open_groups(const std::vector<Endpoint>& endpoints, std::size_t size) {
    std::vector<Listener> listeners;
    listeners.reserve(endpoints.size());
    for (const Endpoint& endpoint : endpoints) {
        listeners.push_back(open_group(endpoint, size));
    }
    return listeners;
}

std::vector<Listener> inherit_listeners() {
    std::vector<Listener> listeners;
    const int end = SD_LISTEN_FDS_START + ::sd_listen_fds(1);
    for (int descriptor = SD_LISTEN_FDS_START; descriptor < end; ++descriptor) {
        if (::sd_is_socket_inet(descriptor, AF_UNSPEC, SOCK_STREAM, 1, 0) <= 0) {
            throw config::Invalid{"systemd passed a socket that is not a listening TCP socket; use "
                                  "ListenStream=HOST:PORT and Accept=no"};
        }
        ::fcntl(descriptor, F_SETFL, O_NONBLOCK);
        os::Fd socket{descriptor};
        const Endpoint bound = endpoint_of(socket);
        listeners.push_back({name_of(bound), bound.address().is_loopback()});
        listeners.back().sockets.push_back(std::move(socket));
    }
    return listeners;
}

} // namespace

std::vector<Listener> open_listeners(const config::Config& config) {
    std::vector<Listener> inherited = inherit_listeners();
    check_protected(config, inherited);
    return inherited.empty() ? open_groups(permitted_endpoints(config), config.workers)
                             : std::move(inherited);
}

std::vector<Listener> open_metrics_listener(const config::Config& config) {
    return config.metrics_listen.empty() ? std::vector<Listener>{}
                                         : open_groups(resolve({config.metrics_listen}), 1);
}

void check_listen_addresses(const config::Config& config) {
    permitted_endpoints(config);
}

void check_protected(const config::Config& config, const std::vector<Listener>& listeners) {
    for (const Listener& listener : listeners) {
        if (!listener.loopback) {
            config::check_remote_access(config, listener.address);
        }
    }
}

} // namespace notifyd::supervisor
