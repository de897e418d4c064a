#pragma once

#include "libcore/os/fd.hpp"

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>

namespace asio {
class io_context;
}

namespace notifyd::child {

/// One end of the socketpair between the supervisor and a child: JSON objects, one a line.
/// It never blocks, and may be destroyed from inside its own callbacks. Messages, by "type":
///
///   up    ready                               the child serves
///   up    beat                                a helper with no queue slot is alive; send one a second
///   up    forward {to, message}               to "workers", a name or an index; `message` arrives there
///                                             with "from", the sender's index
///   down  settings {config}                   after a reload or a change of log level
///   down  started, exited {index, name}       a child became ready, or was reaped. A child that becomes
///                                             ready is also told of those that were ready before it
///   down  stop                                to a helper with no queue slot; the others are signalled
///   both  request {id, command, arguments}    down: clients, channels, terminate; status for helpers.
///                                             up: any command of the control socket
///   both  reply {id, result}
class Link {
public:
    /// `on_close` is called once, when the other end has gone, and never from inside send().
    Link(asio::io_context& io, os::Fd socket, std::function<void(nlohmann::json)> on_message,
         std::function<void()> on_close);
    Link(const Link&) = delete;
    Link& operator=(const Link&) = delete;
    ~Link();

    /// Writes at once what the socket takes, and keeps the rest. Invalid UTF-8 becomes U+FFFD.
    void send(const nlohmann::json& message);

    /// Answers a message of type "request".
    void reply(const nlohmann::json& request, nlohmann::json result);

private:
    class Stream;
    std::shared_ptr<Stream> stream_;
};

} // namespace notifyd::child
