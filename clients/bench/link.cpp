#include "clients/bench/link.hpp"

#include "libcore/os/fd.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace notifyd::bench {
namespace {

constexpr std::size_t read_bytes = 256 << 10;
constexpr std::size_t max_carried_bytes = 16 << 10;

/// All links read here, so that it stays in the processor's cache.
std::array<char, max_carried_bytes + read_bytes> shared_input;

[[noreturn]] void throw_closed() {
    throw std::runtime_error{"the server closed a connection"};
}

void expect_tls_retry(SSL* tls) {
    const int reason = SSL_get_error(tls, 0);
    if (reason != SSL_ERROR_WANT_READ && reason != SSL_ERROR_WANT_WRITE) {
        throw_closed();
    }
}

std::size_t transferred(ssize_t result) {
    if (result < 0 && errno != EAGAIN) {
        os::throw_errno("lost a connection");
    }
    return result < 0 ? 0 : static_cast<std::size_t>(result);
}

} // namespace

Link::Link(const Address& address) : Link{::socket(address.storage.ss_family, SOCK_STREAM, 0), nullptr, {}} {
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (connect(socket_, reinterpret_cast<const sockaddr*>(&address.storage), address.size) != 0) {
        os::throw_errno("cannot connect");
    }
}

Link::Link(int socket, ssl_st* tls, std::shared_ptr<void> owner)
    : socket_{socket}, tls_{tls}, owner_{std::move(owner)} {
    if (socket_ < 0) {
        os::throw_errno("cannot make a socket");
    }
    if (tls_ != nullptr) {
        SSL_set_mode(tls_, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
        SSL_set_read_ahead(tls_, 1);
    }
}

Link::~Link() {
    // A reset leaves no port in TIME_WAIT, where thousands would slow the next run's connects.
    const linger reset{.l_onoff = 1, .l_linger = 0};
    setsockopt(socket_, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    if (!owner_) {
        close(socket_);
    }
}

void Link::flush() {
    if (!lent_.empty()) {
        lent_.remove_prefix(write_some(lent_));
    }
    if (lent_.empty() && !queued_.empty()) {
        queued_.consume(write_some(queued_.view()));
    }
}

std::string_view Link::read(bool& more) {
    const std::size_t carried = unused_.size();
    const bool shared = carried <= max_carried_bytes;
    char* const room =
        shared ? std::copy_n(unused_.data(), carried, shared_input.data()) : unused_.extend(read_bytes);
    const std::size_t got = read_some(room, read_bytes);
    more = got == read_bytes;
    unused_.truncate(shared ? 0 : carried + got);
    return {room - carried, carried + got};
}

void Link::keep(std::string_view input, std::size_t used) {
    if (unused_.empty()) {
        unused_.append(input.substr(used));
    } else {
        unused_.consume(used);
    }
}

std::size_t Link::read_some(char* bytes, std::size_t size) {
    if (tls_ == nullptr) {
        const ssize_t result = recv(socket_, bytes, size, MSG_DONTWAIT);
        if (result == 0) {
            throw_closed();
        }
        return transferred(result);
    }
    std::size_t total = 0;
    do {
        std::size_t got = 0;
        if (SSL_read_ex(tls_, bytes + total, size - total, &got) != 1) {
            // Last words, such as a FATAL error, are worth more than the news of the close.
            if (total == 0) {
                expect_tls_retry(tls_);
            }
            break;
        }
        total += got;
    } while (total < size && SSL_has_pending(tls_) == 1);
    return total;
}

std::size_t Link::write_some(std::string_view bytes) {
    if (tls_ == nullptr) {
        return transferred(send(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT));
    }
    std::size_t total = 0;
    for (std::size_t sent = 0; total < bytes.size(); total += sent) {
        if (SSL_write_ex(tls_, bytes.data() + total, bytes.size() - total, &sent) != 1) {
            expect_tls_retry(tls_);
            break;
        }
    }
    return total;
}

} // namespace notifyd::bench
