#pragma once

#include "daemon/broker/broker.hpp"

#include <asio/io_context.hpp>

namespace notifyd::worker {

/// Waits for the next event. Waking a sleeping process takes longer than serving a request, so while
/// events come close together it polls for a moment first. With sparse traffic it never does.
class Idler {
public:
    Idler(asio::io_context& io, const broker::Broker& broker) : io_{io}, broker_{broker} {}

    /// Returns whether it slept.
    bool wait();

private:
    bool poll_until(std::int64_t end_ns);

    asio::io_context& io_;
    const broker::Broker& broker_;
    int short_gaps_ = 0;
};

} // namespace notifyd::worker
