#pragma once

#include "daemon/broker/broker.hpp"
#include "daemon/worker/yielder.hpp"

#include <asio/io_context.hpp>

namespace notifyd::worker {

/// Waits for the next event. Waking a sleeping process takes longer than serving a request, so while
/// events come close together it polls for a moment first. With sparse traffic it never does.
class Idler {
public:
    Idler(asio::io_context& io, const broker::Broker& broker, Yielder& yielder)
        : io_{io}, broker_{broker}, yielder_{yielder} {}

    /// Returns whether it slept.
    bool wait();

private:
    bool poll_from(std::int64_t start_ns);

    asio::io_context& io_;
    const broker::Broker& broker_;
    Yielder& yielder_;
    int credit_ = 0;
};

} // namespace notifyd::worker
