#include "clients/bench/driver.hpp"

#include "libcore/base/text.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <poll.h>

namespace notifyd::bench {
namespace {

[[noreturn]] void throw_needs_notifyd() {
    throw std::runtime_error{"prefixes, positions and resuming need notifyd"};
}

Address resolve(std::string_view url, const char* default_port) {
    std::string host{url.substr(url.find("://") + 3)};
    if (host.ends_with('/')) {
        host.pop_back();
    }
    if (host.find_first_of("@/?") != std::string::npos) {
        throw std::runtime_error{"a Redis or NATS URL may only have a host and a port"};
    }
    std::string port = default_port;
    if (const std::size_t colon = host.rfind(':'); colon != std::string::npos && !host.ends_with(']')) {
        port = host.substr(colon + 1);
        host.resize(colon);
    }
    const addrinfo hints{.ai_family = host.starts_with('[') ? AF_INET6 : AF_INET, .ai_socktype = SOCK_STREAM};
    std::erase_if(host, [](char letter) { return letter == '[' || letter == ']'; });
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found)) {
        throw std::runtime_error{fmt::format("cannot resolve {}: {}", printable(url), gai_strerror(error))};
    }
    Address address{.size = found->ai_addrlen};
    std::memcpy(&address.storage, found->ai_addr, address.size);
    freeaddrinfo(found);
    return address;
}

} // namespace

Request Driver::listen_to_prefixes(Names) const {
    throw_needs_notifyd();
}

Request Driver::show_positions() const {
    throw_needs_notifyd();
}

Request Driver::resume(Names, const std::string&) const {
    throw_needs_notifyd();
}

std::string Driver::position() {
    throw_needs_notifyd();
}

std::unique_ptr<Driver> make_driver(const std::string& url) {
    if (url.starts_with("redis://")) {
        return make_redis_driver(resolve(url, "6379"));
    }
    if (url.starts_with("nats://")) {
        return make_nats_driver(resolve(url, "4222"));
    }
    if (url.starts_with("postgresql://") || url.starts_with("postgres://")) {
        return make_postgres_driver(url);
    }
    throw std::runtime_error{"the URL must start with postgresql://, redis:// or nats://"};
}

void exchange(const Driver& driver, Link& link, const Request& request, double timeout_s) {
    link.queue(request.bytes);
    std::size_t due = std::exchange(link.replies_due, 0) + request.replies;
    const auto count_replies = [&](std::string_view input) {
        std::size_t used = 0;
        while (due > 0) {
            const Message message = driver.parse(input.substr(used), link);
            if (message.kind == Message::Kind::incomplete) {
                break;
            }
            due -= message.kind == Message::Kind::acknowledgement ? 1 : 0;
            used += message.bytes;
        }
        return used;
    };
    while (due > 0) {
        link.flush();
        pollfd wanted{link.socket(), static_cast<short>(link.flushed() ? POLLIN : POLLIN | POLLOUT), 0};
        if (poll(&wanted, 1, static_cast<int>(timeout_s * 1000)) == 0) {
            throw std::runtime_error{fmt::format("the server did not answer for {} s", timeout_s)};
        }
        link.receive(count_replies);
    }
}

void throw_from_server(std::string_view text) {
    throw std::runtime_error{"the server said: " + printable(text.substr(0, 500))};
}

} // namespace notifyd::bench
