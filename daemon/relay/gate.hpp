#pragma once

#include "daemon/broker/broker.hpp"
#include "daemon/broker/gate.hpp"
#include "daemon/relay/leases.hpp"

#include <map>
#include <nlohmann/json_fwd.hpp>

namespace notifyd::relay {

/// A worker's side of all relays. It lets a session listen to a relayed channel only under a grant,
/// and closes the listeners whose grants have become void.
class Gate final : public broker::Gate {
public:
    static constexpr std::int64_t patience_ms = 5000;
    using Send = std::function<void(const nlohmann::json&)>;

    /// Installs itself in the broker.
    Gate(broker::Broker& broker, Send send);
    Gate(const Gate&) = delete;
    Gate& operator=(const Gate&) = delete;
    ~Gate();

    bool admit(broker::Peer& peer, std::span<const routing::Subscribe> added) override;
    bool waiting(broker::Peer& peer) const override;
    void interrupt(broker::Peer& peer, const Error& reason) override;
    void forget(broker::Peer& peer) override;

    /// Takes any message of the Link, and picks out its own.
    void on_message(const nlohmann::json& message);
    /// Call it between serving and flushing. A session that was admitted just as the relay failed may
    /// have subscribed after the gap; this closes it before it is told anything.
    void check_eras();
    /// Call it last in a turn. It sends this turn's asks, and ends the waits that have lasted too long.
    void end_turn(std::int64_t now_ms);
    std::int64_t next_deadline_ms() const {
        return requests_.empty() ? INT64_MAX : requests_.front().deadline_ms;
    }

private:
    struct Relay {
        std::string database;
        std::string name;
        Coverage coverage;
        std::optional<unsigned> index; ///< While its process runs.
        std::uint32_t era = 0;
        Leases leases;
        std::vector<std::string> maybe_unused;
    };
    struct Request {
        broker::Peer* peer;
        Relay* relay;
        std::int64_t deadline_ms;
        std::vector<std::pair<std::string, Leases::Lease*>> claims;
        std::size_t answered = 0; ///< So many of the first claims have their answers.
        std::optional<Error> failure;

        bool settled() const { return failure || answered == claims.size(); }
    };

    Relay* relay_of(std::string_view key);
    Request& start_request(broker::Peer& peer, Relay& relay, std::span<const routing::Subscribe> added);
    static void advance(Request& request);
    void check_era(Relay& relay);
    void start_over(Relay& relay);
    void take_answers(Relay& relay, const nlohmann::json& list);
    void send_asks(Relay& relay);

    broker::Broker& broker_;
    Send send_;
    std::map<std::string, Relay, std::less<>> relays_; ///< By database.
    std::list<Request> requests_;                      ///< Oldest first.
    std::unordered_map<broker::Peer*, std::list<Request>::iterator> request_of_;
};

} // namespace notifyd::relay
