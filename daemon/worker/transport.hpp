#pragma once

#include "daemon/access/tls.hpp"

#include <sys/uio.h>

namespace notifyd::worker {

using access::IoResult;

/// A non-blocking socket, plain or with TLS. It does not own the descriptor.
class Transport {
public:
    explicit Transport(int socket) : socket_{socket} {}

    /// Whether the client opens with TLS, with no SSLRequest. It takes nothing from the socket.
    bool opens_with_tls() const;
    void start_tls(std::shared_ptr<const access::TlsContext> context, bool direct);
    bool encrypted() const { return tls_ != nullptr; }
    access::TlsStream& tls() const { return *tls_; }

    IoResult read(std::span<char> room);
    /// With TLS there is one piece.
    IoResult write(std::span<const iovec> pieces);
    /// Tells the client that nothing more will come, and goes back to plain reads.
    void finish();

private:
    int socket_;
    std::unique_ptr<access::TlsStream> tls_;
};

} // namespace notifyd::worker
