#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <sys/uio.h>

namespace notifyd::broker {

/// A session's connection, as far as the session needs to know it. A test implements it with strings.
class Peer {
public:
    enum class Tls { unavailable, offered, active };

    /// Takes what fits without waiting, and returns how much that was.
    virtual std::size_t write(std::span<const iovec> pieces) = 0;
    /// Asks for Session::flush() soon. It must not call back.
    virtual void wake() = 0;

    virtual Tls tls() const = 0;
    /// Begins the handshake, once the replies so far have been written.
    virtual void start_tls() = 0;
    virtual std::string_view channel_binding() const = 0;
    virtual bool is_loopback() const = 0;
    /// It was accepted on a spare descriptor, only to be told that there are no more.
    virtual bool is_surplus() const = 0;
    virtual std::string address() const = 0;

protected:
    ~Peer() = default;
};

} // namespace notifyd::broker
