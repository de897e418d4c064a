#pragma once

#include "libcore/base/buffer.hpp"

#include <sys/socket.h>

#include <memory>
#include <string>

struct ssl_st;

namespace notifyd::bench {

struct Address {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;
};

/// A connection that never blocks once it is made. Any failure, the server's closing too, throws.
class Link {
public:
    explicit Link(const Address& address);
    /// Speaks on a connection that `owner` made, and will close.
    Link(int socket, ssl_st* tls, std::shared_ptr<void> owner);
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link();

    int socket() const { return socket_; }

    /// `bytes` must stay as they are until the link is flushed. Only for a flushed link.
    void lend(std::string_view bytes) { lent_ = bytes; }
    void queue(std::string_view bytes) { queued_.append(bytes); }
    /// Writes as much as the socket takes.
    void flush();
    bool flushed() const { return lent_.empty() && queued_.empty(); }

    /// Gives what has arrived to `consume`, which returns how much it used. The rest comes again.
    template <class Consume>
    void receive(Consume consume) {
        for (bool more = true; more;) {
            const std::string_view input = read(more);
            keep(input, consume(input));
        }
    }

    std::uint32_t backend_id = 0; ///< From PostgreSQL's BackendKeyData.
    std::size_t replies_due = 0;  ///< To a greeting that is still queued.

private:
    std::string_view read(bool& more);
    void keep(std::string_view input, std::size_t used);
    std::size_t read_some(char* bytes, std::size_t size);
    std::size_t write_some(std::string_view bytes);

    int socket_;
    ssl_st* tls_ = nullptr;
    std::shared_ptr<void> owner_;
    std::string_view lent_;
    Buffer queued_;
    Buffer unused_;
};

} // namespace notifyd::bench
