#pragma once

#include "daemon/cluster/jetstream.hpp"

namespace notifyd::cluster {

/// One attempt to use one NATS server. Whatever can block runs on a thread of its own, so that the
/// helper goes on emptying the ring. Any trouble ends it, and the helper makes another.
class Connection {
public:
    struct Acknowledgement {
        std::uint64_t serial;
        std::uint64_t sequence;
    };
    struct Arrival {
        Cursor at;
        std::uint64_t pending = 0;
        /// None for NATS's question whether we keep up, which bounds the arrivals that can wait.
        std::optional<NatsMessage> message;
        std::string question;
    };
    /// What has happened since the last take().
    struct News {
        std::optional<Joined> joined; ///< Once, and before anything else.
        std::vector<Acknowledgement> acknowledgements;
        std::vector<Arrival> arrivals; ///< In the stream's order, with none left out.
        bool heartbeat = false;
        std::string failure; ///< After the rest.
    };

    /// Other threads call `wake` when there is news, but never after the destructor.
    Connection(const config::Cluster& settings, const std::string& url, Joining joining,
               std::function<void()> wake);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    News take();
    void publish(std::uint64_t serial, std::string message);
    /// Says that everything before the question has been dealt with.
    void answer(std::string question);

private:
    class Exchange;
    std::shared_ptr<Exchange> exchange_;
};

} // namespace notifyd::cluster
