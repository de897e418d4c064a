#pragma once

#include "config/config.hpp"
#include "daemon/access/policy.hpp"
#include "daemon/broker/gate.hpp"
#include "daemon/broker/pool.hpp"
#include "daemon/broker/publisher.hpp"
#include "daemon/broker/routing/router.hpp"
#include "daemon/broker/workspace.hpp"

#include <functional>

namespace notifyd::broker {

class Session;

/// What the sessions of one worker share. It does no network I/O. A turn of the worker is:
/// begin_turn(), Session::receive() for each with input, publish(), Session::flush() for each woken,
/// end_turn().
class Broker {
public:
    using CancelForwarder = std::function<void(unsigned worker, std::uint32_t id, std::uint32_t key)>;

    Broker(const queue::Member& member, config::Config config, CancelForwarder forward_cancel = {});

    /// `woken` says whether the worker was asleep before this turn.
    void begin_turn(bool woken);
    /// Appends this turn's commits, and routes up to the head.
    void publish();
    void end_turn();
    /// Returns false if there is still work to do. After true, a signal rings the doorbell.
    [[nodiscard]] bool try_sleep() const { return !router_.busy() && member_.try_sleep(); }
    bool has_work() const { return router_.busy() || member_.slot().signals.has_signal(); }
    bool told_to_stop() const { return told_to_stop_; }

    /// Applies new settings, and closes the sessions that they no longer allow.
    void configure(config::Config config);

    /// Returns the session's id, which no other has in the whole daemon. Throws 53300.
    std::uint32_t enrol(Session& session);
    void withdraw(std::uint32_t id);
    const std::unordered_map<std::uint32_t, Session*>& sessions() const { return sessions_; }
    std::uint32_t cancel_key(std::uint32_t id) const;
    void cancel(std::uint32_t id, std::uint32_t key);

    /// The fraction of the backlog limit that is in use, in the whole daemon.
    double queue_usage();

    const queue::Member& member() const { return member_; }
    queue::Queue& queue() const { return member_.queue(); }
    const config::Config& config() const { return config_; }
    const access::Policy& policy() const { return policy_; }
    Publisher& publisher() { return publisher_; }
    routing::Router& router() { return router_; }
    /// Null unless there are relays.
    Gate* gate() const { return gate_; }
    void set_gate(Gate* gate) { gate_ = gate; }
    Pool<Buffer>& buffers() { return buffers_; }
    Pool<Workspace>& workspaces() { return workspaces_; }
    /// For a conversion whose result is used at once.
    Buffer& scratch() { return scratch_; }

private:
    queue::Member member_;
    config::Config config_;
    access::Policy policy_;
    CancelForwarder forward_cancel_;
    Publisher publisher_;
    routing::Router router_;
    Pool<Buffer> buffers_;
    Pool<Workspace> workspaces_;
    Buffer scratch_;
    std::unordered_map<std::uint32_t, Session*> sessions_;
    Gate* gate_ = nullptr;
    queue::Reasons reasons_;
    bool woken_ = false;
    bool told_to_stop_ = false;
};

} // namespace notifyd::broker
