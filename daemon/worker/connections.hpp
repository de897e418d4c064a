#pragma once

#include "daemon/worker/connection.hpp"
#include "daemon/worker/pacer.hpp"

#include <deque>
#include <set>

namespace notifyd::worker {

/// A worker's connections: whose turn it is, what they hold, and when they run out of time.
class Connections {
public:
    Connections(broker::Broker& broker, Yielder& yielder);
    ~Connections();

    broker::Broker& broker() const { return broker_; }
    const std::shared_ptr<const access::TlsContext>& tls() const { return tls_; }
    /// Takes the certificate from the broker's settings, for connections to come.
    void load_tls();

    void add(Socket socket, const asio::ip::tcp::endpoint& remote, bool surplus);
    bool empty() const { return all_.empty(); }

    /// Reads from every connection that is ready.
    void serve();
    /// Writes to those just served, and to as many others as fit a slice of time.
    void flush();
    bool has_work() const {
        return !to_serve_.empty() || !paused_.empty() || !woken_.empty() || !behind_.empty();
    }

    /// When expire() next has something to do.
    std::int64_t next_deadline_ms() const {
        return std::min(earliest_ms(deadlines_), earliest_ms(own_deadlines_));
    }
    void expire();
    void close_vanished();
    /// Frees a descriptor by closing a connection that is over, or is slow to log in, if there is one.
    bool close_least_useful();
    void terminate_all(const Error& reason);

    // For Connection.
    std::shared_ptr<Connection> share(const Connection& open) const { return all_[open.index_]; }
    void serve_soon(Connection& connection);
    /// For one whose request has paused, so that a crowd of long ones does not delay new ones.
    void serve_after_others(Connection& connection);
    void flush_soon(Connection& connection) { enqueue(woken_, connection); }
    /// For one that has a backlog, so that it does not delay those that have none.
    void flush_after_others(Connection& connection) { enqueue(behind_, connection); }
    void account(Connection& connection, std::size_t held_bytes);
    void remove(Connection& connection);

private:
    using Pointer = std::shared_ptr<Connection>;
    using Deadlines = std::set<std::pair<std::int64_t, Connection*>>;

    static std::int64_t earliest_ms(const Deadlines& all) {
        return all.empty() ? INT64_MAX : all.begin()->first;
    }

    void enqueue(std::deque<Pointer>& line, Connection& connection);

    void flush_line(std::deque<Pointer>& line, std::int64_t slice_ns);
    void set_deadline(Connection& connection, std::int64_t deadline_ms, bool own = false);
    void enforce_memory_limit();

    broker::Broker& broker_;
    Yielder& yielder_;
    std::shared_ptr<const access::TlsContext> tls_;
    std::vector<char> read_buffer_;
    std::vector<Pointer> all_;
    std::vector<Pointer> to_serve_;
    std::vector<Pointer> served_;
    std::deque<Pointer> paused_;
    std::deque<Pointer> woken_;
    std::deque<Pointer> behind_;
    Pacer pacer_;
    Deadlines deadlines_;     ///< Of those that have not logged in, or are over.
    Deadlines own_deadlines_; ///< Of sessions that have set a timeout.
    std::size_t held_bytes_ = 0;
};

} // namespace notifyd::worker
