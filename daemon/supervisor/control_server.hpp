#pragma once

#include "protocol/control/message.hpp"

#include <functional>
#include <memory>

namespace asio {
class io_context;
}

namespace notifyd::supervisor {

/// Called exactly once for each request, at once or later.
using Respond = std::function<void(control::Outcome)>;
using Execute = std::function<void(const std::string& command, const nlohmann::json& arguments, Respond)>;

/// The control socket. Each connection has one request in hand at a time, and is not read from while
/// its reply is unsent, so a stalled client costs one reply and delays nobody else.
class ControlServer {
public:
    /// Takes over a socket file that nobody serves. Throws if it cannot have the path.
    ControlServer(asio::io_context& io, const std::string& path, Execute execute);
    ControlServer(const ControlServer&) = delete;
    ControlServer& operator=(const ControlServer&) = delete;
    ~ControlServer(); ///< Removes the file.

    const std::string& path() const;

private:
    class Acceptor;
    std::unique_ptr<Acceptor> acceptor_;
};

} // namespace notifyd::supervisor
