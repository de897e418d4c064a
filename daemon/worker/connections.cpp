#include "daemon/worker/connections.hpp"

#include "daemon/worker/tcp.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::worker {
namespace {

constexpr std::size_t read_bytes = 256 << 10;
/// How long a closed session's client has to read up to its FATAL.
constexpr std::int64_t linger_ms = 60'000;
/// How long a client has to log in while descriptors are short.
constexpr std::int64_t hurried_login_ms = 1000;

/// Between slices the worker reads again. So during a wide fan-out, publishers are acknowledged and
/// what they send next joins the writes still to come: a send costs about the same whatever its size.
constexpr std::int64_t woken_slice_ns = 100'000;
constexpr std::int64_t behind_slice_ns = 500'000;

} // namespace

Connections::Connections(broker::Broker& broker, Yielder& yielder)
    : broker_{broker}, yielder_{yielder}, read_buffer_(read_bytes), pacer_{yielder} {
    load_tls();
}

Connections::~Connections() {
    while (!all_.empty()) {
        Pointer {
            all_.back()
        } -> close();
    }
}

void Connections::load_tls() {
    const auto& settings = broker_.config().tls;
    tls_ = settings ? std::make_shared<access::TlsContext>(*settings) : nullptr;
}

void Connections::add(Socket socket, const asio::ip::tcp::endpoint& remote, bool surplus) {
    const config::Config& config = broker_.config();
    tcp::tune(socket.native_handle(), config.keepalive_timeout);
    Connection& connection =
        *all_.emplace_back(std::make_shared<Connection>(*this, std::move(socket), remote, surplus));
    connection.index_ = static_cast<std::uint32_t>(all_.size() - 1);
    set_deadline(connection, os::coarse_ms() + (surplus ? hurried_login_ms : config.startup_timeout.count()));
    broker_.member().count(queue::Counter::connections_accepted);
    connection.start();
}

void Connections::remove(Connection& connection) {
    set_deadline(connection, 0);
    held_bytes_ -= std::exchange(connection.counted_bytes_, 0);
    const std::uint32_t index = connection.index_;
    std::swap(all_[index], all_.back());
    all_[index]->index_ = index;
    all_.pop_back();
}

void Connections::serve_soon(Connection& connection) {
    if (connection.is_open() && !std::exchange(connection.to_serve_, true)) {
        to_serve_.push_back(share(connection));
    }
}

void Connections::serve_after_others(Connection& connection) {
    if (!std::exchange(connection.to_serve_, true)) {
        paused_.push_back(share(connection));
    }
}

void Connections::enqueue(std::deque<Pointer>& line, Connection& connection) {
    if (connection.is_open() && !std::exchange(connection.to_flush_, true)) {
        line.push_back(share(connection));
    }
}

void Connections::serve() {
    served_.swap(to_serve_);
    if (!paused_.empty()) {
        served_.push_back(std::move(paused_.front()));
        paused_.pop_front();
    }
    for (const Pointer& connection : served_) {
        connection->to_serve_ = false;
        if (connection->is_open()) {
            yielder_.note_served(connection.get());
            connection->serve(read_buffer_);
            account(*connection, connection->input_.capacity() + connection->session_.memory_bytes());
            enforce_memory_limit();
            broker_.member().beat();
        }
    }
}

void Connections::flush() {
    const bool round_due = !woken_.empty() && pacer_.allows(broker_.queue().head());
    // A lone listener goes before the acknowledgement, which nobody is waiting for as keenly.
    if (round_due && woken_.size() == 1) {
        flush_line(woken_, woken_slice_ns);
    }
    for (const Pointer& connection : served_) {
        if (connection->is_open()) {
            connection->flush();
        }
    }
    if (round_due) {
        flush_line(woken_, woken_slice_ns);
    } else if (served_.empty() && behind_.empty() && !woken_.empty()) {
        yielder_.yield(os::monotonic_ns()); // To the publishers that the round waits for.
    }
    served_.clear();
    flush_line(behind_, behind_slice_ns);
    enforce_memory_limit();
}

void Connections::flush_line(std::deque<Pointer>& line, std::int64_t slice_ns) {
    const std::int64_t end_ns = line.empty() ? 0 : os::monotonic_ns() + slice_ns;
    while (!line.empty()) {
        const Pointer connection = std::move(line.front());
        line.pop_front();
        connection->to_flush_ = false;
        if (&line == &woken_ && connection->session_.has_backlog()) {
            flush_after_others(*connection);
        } else if (connection->is_open()) {
            connection->flush();
        }
        if (!line.empty() && os::monotonic_ns() >= end_ns) {
            return;
        }
    }
}

void Connections::account(Connection& connection, std::size_t held_bytes) {
    held_bytes_ += held_bytes - std::exchange(connection.counted_bytes_, held_bytes);
    const broker::Session& session = connection.session_;
    if (session.ended() && !connection.surplus_ && !std::exchange(connection.lingers_, true)) {
        set_deadline(connection, os::coarse_ms() + linger_ms);
    } else if (session.logged_in() && !session.ended() &&
               (connection.deadline_ms_ != 0 || session.deadline_ms() != 0)) {
        set_deadline(connection, session.deadline_ms(), true);
    }
}

void Connections::enforce_memory_limit() {
    while (held_bytes_ > broker::limits::worker_bytes) {
        const Pointer largest =
            *std::ranges::max_element(all_, {}, [](const Pointer& each) { return each->counted_bytes_; });
        largest->abort(
            {sqlstate::out_of_memory,
             fmt::format("terminating connection because its worker holds more than {} MiB of unfinished "
                         "requests, transactions, statements, settings and subscriptions, "
                         "and this one holds the most",
                         broker::limits::worker_bytes >> 20)});
    }
}

void Connections::set_deadline(Connection& connection, std::int64_t deadline_ms, bool own) {
    if (connection.deadline_ms_ != 0) {
        (connection.set_own_deadline_ ? own_deadlines_ : deadlines_)
            .erase({connection.deadline_ms_, &connection});
    }
    connection.deadline_ms_ = deadline_ms;
    connection.set_own_deadline_ = own;
    if (deadline_ms != 0) {
        (own ? own_deadlines_ : deadlines_).emplace(deadline_ms, &connection);
    }
}

void Connections::expire() {
    const std::int64_t now_ms = os::coarse_ms();
    while (earliest_ms(own_deadlines_) <= now_ms) {
        Connection& connection = *own_deadlines_.begin()->second;
        set_deadline(connection, 0);
        connection.session_.time_out();
    }
    while (earliest_ms(deadlines_) <= now_ms) {
        const Pointer connection = share(*deadlines_.begin()->second);
        connection->abort(connection->surplus_
                              ? Error{sqlstate::too_many_connections, "sorry, too many clients already"}
                              : Error{sqlstate::query_canceled, "canceling authentication due to timeout",
                                      "The limit is startup_timeout."});
    }
}

void Connections::close_vanished() {
    for (const Pointer& connection : std::vector{all_}) {
        if (tcp::has_vanished(connection->descriptor(), broker_.config().keepalive_timeout)) {
            connection->abort(
                {sqlstate::connection_failure, "the client has not answered for keepalive_timeout"});
        }
    }
}

bool Connections::close_least_useful() {
    if (deadlines_.empty()) {
        return false;
    }
    const Pointer first = share(*deadlines_.begin()->second);
    if (os::coarse_ms() - first->session_.started_ms() < hurried_login_ms) {
        return false;
    }
    first->abort({sqlstate::too_many_connections, "sorry, too many clients already",
                  "notifyd has run out of file descriptors, and this connection had not logged in."});
    return true;
}

void Connections::terminate_all(const Error& reason) {
    for (const Pointer& connection : all_) {
        connection->session_.terminate(reason);
    }
}

} // namespace notifyd::worker
