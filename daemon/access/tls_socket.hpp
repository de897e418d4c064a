#pragma once

#include "libcore/base/buffer.hpp"

#include <cstddef>

struct bio_st;

namespace notifyd::access {

/// The socket as OpenSSL sees it. OpenSSL's own makes a system call for each record that it writes;
/// this one gathers them, and never refuses one, so OpenSSL never has a write to repeat.
class TlsSocket {
public:
    explicit TlsSocket(int fd) : fd_{fd} {}
    TlsSocket(const TlsSocket&) = delete;
    TlsSocket& operator=(const TlsSocket&) = delete;

    /// A new BIO that refers to this object.
    bio_st* make_bio();

    /// Must follow every OpenSSL call that may write, since all sockets of a thread gather in one
    /// buffer. Keeps what the socket does not take. False means that the connection is broken.
    bool flush();
    static bool has_gathered();
    std::size_t unsent_bytes() const { return unsent_.size(); }

    /// Whether the last recv took all that there was.
    bool drained() const { return drained_; }

private:
    static int on_read(bio_st* bio, char* room, int size);
    static int on_write(bio_st* bio, const char* bytes, int size);

    int fd_;
    bool drained_ = false;
    Buffer unsent_;
};

} // namespace notifyd::access
