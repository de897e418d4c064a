#pragma once

#include "clients/bench/client.hpp"
#include "libcore/os/fd.hpp"

namespace notifyd::bench {

/// Bare epoll: the client shares its processors with the server, so what it spends is taken from the result.
class EventLoop {
public:
    EventLoop();

    void add(Client& client);
    /// Writes what the client has to send now, and the rest as its socket finds room.
    void flush(Client& client);
    /// Waits for input, and gives it to its clients.
    void turn(Nanoseconds timeout);

private:
    void watch(int operation, Client& client);

    os::Fd epoll_;
};

} // namespace notifyd::bench
