#pragma once

#include "daemon/broker/session.hpp"
#include "daemon/worker/transport.hpp"

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>

namespace notifyd::worker {

class Connections;

using Executor = asio::io_context::executor_type;
using Socket = asio::basic_stream_socket<asio::ip::tcp, Executor>;

/// Moves bytes between one socket and its session. Asio only says when the socket is ready, so that
/// all connections share one read buffer, and writes go out at once.
class Connection final : broker::Peer {
public:
    Connection(Connections& owner, Socket socket, const asio::ip::tcp::endpoint& remote, bool surplus);

    void start() { await(Socket::wait_read); }
    /// Reads, and lets the session work. flush() must follow in the same turn.
    void serve(std::span<char> read_buffer);
    /// Writes, and arranges for whatever comes next.
    void flush();
    /// Gives the session's FATAL one try, and closes.
    void abort(const Error& reason);
    void close();

    bool is_open() const { return socket_.is_open(); }
    bool is_surplus() const override { return surplus_; }
    int descriptor() { return socket_.native_handle(); }
    broker::Session& session() { return session_; }

private:
    friend class Connections;

    enum class Phase : std::uint8_t {
        fresh,   ///< Nothing has been read.
        tls_due, ///< The handshake begins after the next flush.
        handshake,
        open,
        draining, ///< All is said. Closing with unread input would reset the connection and lose it.
    };

    std::size_t write(std::span<const iovec> pieces) override;
    void wake() override;
    Tls tls() const override;
    void start_tls() override { phase_ = Phase::tls_due; }
    std::string_view channel_binding() const override;
    bool is_loopback() const override;
    std::string address() const override;

    void shake_hands();
    void read(std::span<char> read_buffer);
    void feed(std::string_view fresh);
    void continue_input();
    void await(Socket::wait_type event);

    Connections& owner_;
    Socket socket_;
    asio::ip::tcp::endpoint remote_;
    Phase phase_ = Phase::fresh;
    bool surplus_;
    bool broken_ = false;
    bool input_ended_ = false;
    bool more_input_ = false; ///< Which the socket may not announce.
    bool awaits_read_ = false;
    bool awaits_write_ = false;

    Transport transport_;
    Buffer input_; ///< What the session has not taken yet.
    broker::Session session_;

    // The owner's bookkeeping.
    bool to_serve_ = false;
    bool to_flush_ = false;
    bool lingers_ = false;
    bool set_own_deadline_ = false;
    std::uint32_t index_ = 0;
    std::size_t counted_bytes_ = 0;
    std::int64_t deadline_ms_ = 0;
};

} // namespace notifyd::worker
