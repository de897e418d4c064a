#pragma once

#include "config/config.hpp"

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct ssl_ctx_st;

namespace notifyd::access {

/// A certificate, its key, and the rules for every connection that uses them.
class TlsContext {
public:
    /// Uses the PEM text in `settings`. Throws an Error that names the file that is bad.
    explicit TlsContext(const config::Tls& settings);

private:
    friend class TlsStream;

    std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> native_;
    std::string channel_binding_;
};

/// As with recv and send, a call either moves bytes and is `ok`, or moves none and says why.
struct IoResult {
    std::size_t bytes;
    enum class Status { ok, want_read, want_write, closed } status;
};

/// The server's end of TLS on a non-blocking socket, which stays the caller's to close.
class TlsStream {
public:
    /// The client's first TLS byte must still be in the socket. `direct` means that no SSLRequest
    /// came first; the client must then name the protocol by ALPN.
    TlsStream(std::shared_ptr<const TlsContext> context, int fd, bool direct);
    TlsStream(TlsStream&&) noexcept;
    TlsStream& operator=(TlsStream&&) noexcept;
    ~TlsStream();

    /// Call until it is `ok`, then read: the first request may have come with the handshake.
    IoResult handshake();

    /// Never wants to write. Fewer bytes than there was room for means that the socket was drained.
    IoResult read(std::span<char> room);

    /// Never wants to read. Fewer bytes than were given means that the socket is full: wait until it
    /// is writable, and go on with the rest. Once every byte is taken, all of it is in the socket.
    IoResult write(std::string_view bytes);

    /// Whether to read again without waiting, since the socket will not announce what is held here.
    bool has_buffered_input() const;

    /// Sends close_notify, if the socket has room for it now.
    void shutdown();

    /// The tls-server-end-point data. Empty if the certificate's signature names no hash (Ed25519).
    std::string_view channel_binding() const;

    /// Why the stream is closed, for the log. Empty if the peer just went away.
    std::string_view failure() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace notifyd::access
