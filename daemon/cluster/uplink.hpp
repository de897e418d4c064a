#pragma once

#include "daemon/child/retry_delay.hpp"
#include "daemon/cluster/connection.hpp"
#include "daemon/cluster/receiver.hpp"
#include "daemon/cluster/sender.hpp"

namespace notifyd::cluster {

/// Keeps a connection to one of the NATS servers, sends the outbox through it, and gives the receiver
/// what it brings. There is one way to recover: drop the connection, and try the next server.
class Uplink {
public:
    /// A node with nothing to send still speaks this often, so that a loss or a stall comes to light.
    static constexpr std::int64_t announce_ms = 5000;

    Uplink(config::Cluster settings, Shared& shared, Outbox& outbox, Receiver& receiver,
           const Numbering& numbering, std::function<void()> wake);

    /// Returns whether there is more to do at once.
    bool turn();

    bool connected() const { return current_ && current_->sender; }
    /// Of the server in use or being tried, with no credentials.
    std::string server() const;
    /// Why the last connection ended; empty while connected.
    const std::string& failure() const { return failure_; }
    /// Messages of the stream that are not yet in the queue, as last heard.
    std::uint64_t incoming_messages() const;

private:
    struct Attempt {
        std::unique_ptr<Connection> connection;
        std::optional<Sender> sender;
        std::deque<Connection::Arrival> arrivals;
        std::uint64_t pending = 0;
        bool announce = false;
        // When each last happened.
        std::int64_t joined_ms = 0, sent_ms = 0, answered_ms = 0, heard_ms = 0, delivered_ms = 0;
    };

    void connect();
    void begin(Attempt& attempt, const Joined& joined);
    void hear(Attempt& attempt);
    void check_silence(Attempt& attempt) const;
    void send(Attempt& attempt);
    void receive(Attempt& attempt);
    void disconnect(std::string why);

    config::Cluster settings_;
    Shared& shared_;
    Outbox& outbox_;
    Receiver& receiver_;
    const Numbering& numbering_;
    std::function<void()> wake_;

    std::unique_ptr<Attempt> current_;
    std::size_t server_;
    child::RetryDelay delay_;
    std::int64_t now_ms_ = 0;
    std::int64_t retry_ms_ = 0;
    std::int64_t logged_ms_ = INT64_MIN;
    std::string failure_;
    bool uncommitted_ = true;
};

} // namespace notifyd::cluster
