#include "daemon/worker/connection.hpp"

#include "daemon/worker/connections.hpp"
#include "libcore/base/text.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::worker {

using broker::Flushed;
using Status = IoResult::Status;

Connection::Connection(Connections& owner, Socket socket, const asio::ip::tcp::endpoint& remote, bool surplus)
    : owner_{owner}, socket_{std::move(socket)}, remote_{remote}, surplus_{surplus},
      transport_{socket_.native_handle()}, session_{owner.broker(), *this} {}

void Connection::serve(std::span<char> read_buffer) {
    if (phase_ == Phase::fresh && owner_.tls() && transport_.opens_with_tls()) {
        transport_.start_tls(owner_.tls(), true);
        phase_ = Phase::handshake;
    }
    if (phase_ == Phase::handshake) {
        shake_hands();
    }
    if (phase_ == Phase::handshake || phase_ == Phase::tls_due) {
        return;
    }
    try {
        if (session_.paused()) {
            feed({});
        } else {
            read(read_buffer);
        }
    } catch (const std::bad_alloc&) {
        input_ = {};
        session_.terminate({sqlstate::out_of_memory, "out of memory"});
    }
}

void Connection::shake_hands() {
    switch (transport_.tls().handshake().status) {
    case Status::ok: phase_ = Phase::open; break;
    case Status::want_read: await(Socket::wait_read); break;
    case Status::want_write: await(Socket::wait_write); break;
    case Status::closed:
        if (const std::string_view failure = transport_.tls().failure(); !failure.empty()) {
            spdlog::warn("TLS handshake with {} failed: {}", address(), printable(failure));
        }
        broken_ = true;
    }
}

void Connection::read(std::span<char> read_buffer) {
    // A short remainder is moved in front of what is read. A long one grows where it is.
    const bool in_place = input_.size() > read_buffer.size() / 4;
    const std::size_t kept = input_.size();
    char* const start = in_place ? input_.extend(read_buffer.size()) - kept : read_buffer.data();
    const std::span<char> room{start + kept, read_buffer.size() - (in_place ? 0 : kept)};

    const auto [bytes, status] = transport_.read(room);
    more_input_ = bytes == room.size() || (transport_.encrypted() && transport_.tls().has_buffered_input());
    input_ended_ = status == Status::closed;
    if (in_place) {
        input_.truncate(kept + bytes);
    }
    if (bytes == 0) {
        return;
    }
    if (phase_ == Phase::fresh) {
        phase_ = Phase::open;
    }
    if (in_place) {
        feed({});
        return;
    }
    std::copy_n(input_.data(), kept, start);
    input_.clear();
    feed({start, kept + bytes});
}

/// Offers the session `fresh`, or else what it left before, and keeps what it leaves.
void Connection::feed(std::string_view fresh) {
    if (fresh.empty()) {
        input_.consume(session_.receive(input_.view()));
    } else {
        input_.append(fresh.substr(session_.receive(fresh)));
    }
    if (input_.empty()) {
        input_ = {};
    }
}

void Connection::flush() {
    if (input_ended_) {
        session_.end();
    }
    const bool silent = phase_ == Phase::handshake || phase_ == Phase::draining;
    const Flushed flushed = silent || broken_ ? Flushed::all : session_.flush();
    const bool all_said = session_.ended() && flushed == Flushed::all;
    if (broken_ || (all_said && (input_ended_ || phase_ == Phase::handshake))) {
        close();
        return;
    }
    owner_.account(*this, input_.capacity() + session_.memory_bytes());
    if (flushed == Flushed::blocked) {
        await(Socket::wait_write);
    } else if (flushed == Flushed::some) {
        owner_.flush_after_others(*this);
    }
    if (all_said && phase_ != Phase::draining) {
        transport_.finish();
        phase_ = Phase::draining;
    } else if (phase_ == Phase::tls_due && flushed == Flushed::all) {
        transport_.start_tls(owner_.tls(), false);
        phase_ = Phase::handshake;
        await(Socket::wait_read);
    }
    if (flushed != Flushed::held && phase_ != Phase::handshake && !input_ended_) {
        continue_input();
    }
}

void Connection::continue_input() {
    if (session_.paused()) {
        if (session_.can_resume()) {
            owner_.serve_after_others(*this);
        }
    } else if (more_input_) {
        owner_.serve_soon(*this);
    } else {
        await(Socket::wait_read);
    }
}

void Connection::await(Socket::wait_type event) {
    if (std::exchange(event == Socket::wait_read ? awaits_read_ : awaits_write_, true)) {
        return;
    }
    socket_.async_wait(event, [self = owner_.share(*this), event](const asio::error_code&) {
        (event == Socket::wait_read ? self->awaits_read_ : self->awaits_write_) = false;
        if (event == Socket::wait_read || self->phase_ == Phase::handshake) {
            self->owner_.serve_soon(*self);
        } else {
            self->owner_.flush_after_others(*self);
        }
    });
}

void Connection::abort(const Error& reason) {
    session_.terminate(reason);
    if (phase_ != Phase::handshake && phase_ != Phase::draining) {
        session_.flush();
    }
    close();
}

void Connection::close() {
    if (!is_open()) {
        return;
    }
    session_.end();
    broken_ = true;
    input_ = {};
    asio::error_code ignored;
    socket_.close(ignored);
    owner_.remove(*this);
}

std::size_t Connection::write(std::span<const iovec> pieces) {
    const IoResult result = transport_.write(pieces);
    broken_ |= result.status == Status::closed;
    return result.bytes;
}

void Connection::wake() {
    owner_.flush_soon(*this);
}

broker::Peer::Tls Connection::tls() const {
    return transport_.encrypted() ? Tls::active : owner_.tls() ? Tls::offered : Tls::unavailable;
}

std::string_view Connection::channel_binding() const {
    return transport_.encrypted() ? transport_.tls().channel_binding() : "";
}

bool Connection::is_loopback() const {
    const asio::ip::address address = remote_.address();
    return address.is_v6() && address.to_v6().is_v4_mapped()
               ? asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).is_loopback()
               : address.is_loopback();
}

std::string Connection::address() const {
    const std::string host = remote_.address().to_string();
    return fmt::format("{}:{}", remote_.address().is_v6() ? '[' + host + ']' : host, remote_.port());
}

} // namespace notifyd::worker
