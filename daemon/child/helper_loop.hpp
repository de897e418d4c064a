#pragma once

#include "daemon/child/context.hpp"
#include "daemon/child/link.hpp"
#include "libcore/queue/member.hpp"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/steady_timer.hpp>

namespace notifyd::child {

/// The event loop of a helper that has a slot in the queue. It keeps the heartbeat, sleeps on the
/// doorbell, and answers the supervisor. Other threads may only asio::post to io().
class HelperLoop {
public:
    class Task {
    public:
        virtual ~Task() = default;
        /// Runs after every round of Asio handlers and every signal, and at least ten times a second.
        /// Returns whether there is more to do at once.
        virtual bool turn(queue::Reasons reasons) = 0;
        /// This helper's part of the `status` command.
        virtual nlohmann::json status() = 0;
        /// Every message of the Link but requests. The log level of "settings" has been applied.
        virtual void on_message(const nlohmann::json& message) = 0;
    };

    explicit HelperLoop(Context& context);

    asio::io_context& io() { return io_; }
    const queue::Member& member() const { return member_; }
    Link& link() { return link_; }

    /// Reports "ready". Returns after the turn that has Reason::stop, or when the supervisor has gone.
    void run(Task& task);

private:
    void await_doorbell();
    void tick();
    void receive(const nlohmann::json& message);

    queue::Member member_;
    asio::io_context io_{1};
    asio::posix::stream_descriptor doorbell_;
    asio::steady_timer timer_{io_};
    Link link_;
    Task* task_ = nullptr;
    bool stopping_ = false;
};

} // namespace notifyd::child
