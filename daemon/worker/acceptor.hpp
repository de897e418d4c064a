#pragma once

#include "daemon/worker/connections.hpp"
#include "libcore/os/fd.hpp"

#include <asio/steady_timer.hpp>

namespace notifyd::worker {

/// Accepts from one listening socket. When descriptors run out it gives up spare ones, so that new
/// clients are told why they are refused.
class Acceptor {
public:
    Acceptor(asio::io_context& io, os::Fd socket, Connections& connections);

private:
    void await();
    void accept_some();
    /// Returns errno, or zero.
    int accept_one(bool surplus);
    void refill_spares();

    asio::io_context& io_;
    Connections& connections_;
    asio::ip::tcp::acceptor socket_;
    asio::steady_timer pause_;
    std::vector<os::Fd> spares_;
};

} // namespace notifyd::worker
