#include "daemon/access/tls.hpp"

#include "daemon/access/tls_socket.hpp"
#include "libcore/base/require.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

namespace notifyd::access {
namespace {

using Status = IoResult::Status;

/// Encrypted for one send. It bounds what a stuck client makes us hold.
constexpr std::size_t batch_bytes = 128 << 10;

} // namespace

struct TlsStream::State {
    State(std::shared_ptr<const TlsContext> shared, int fd, bool is_direct)
        : context{std::move(shared)}, socket{fd}, direct{is_direct} {}

    /// Why an OpenSSL call moved nothing. SSL_get_error is not used: it needs the thread's error
    /// queue to be cleared before every call, which costs as much as a small record.
    Status stall() {
        if (SSL_want_read(ssl.get()) && BIO_should_read(SSL_get_rbio(ssl.get()))) {
            return Status::want_read;
        }
        if (const char* reason = ERR_reason_error_string(ERR_peek_last_error())) {
            failure = reason;
        }
        ERR_clear_error();
        input_ended = true;
        return Status::closed;
    }

    Status flush() {
        output_ended = !socket.flush() || output_ended;
        return output_ended ? Status::closed : socket.unsent_bytes() > 0 ? Status::want_write : Status::ok;
    }

    bool names_protocol() const {
        const unsigned char* name = nullptr;
        unsigned size = 0;
        SSL_get0_alpn_selected(ssl.get(), &name, &size);
        return size > 0;
    }

    std::shared_ptr<const TlsContext> context;
    TlsSocket socket;
    std::unique_ptr<SSL, decltype(&SSL_free)> ssl{SSL_new(context->native_.get()), SSL_free};
    const char* failure = "";
    bool direct;
    bool input_ended = false;
    bool output_ended = false;
    bool awaits_socket = false; ///< What OpenSSL holds, if anything, is only part of a record.
    bool byte_withheld = false; ///< The next byte that write is given has been encrypted already.
};

TlsStream::TlsStream(std::shared_ptr<const TlsContext> context, int fd, bool direct)
    : state_{std::make_unique<State>(std::move(context), fd, direct)} {
    require(state_->ssl != nullptr, "there is memory for a TLS stream");
    BIO* bio = state_->socket.make_bio();
    SSL_set_bio(state_->ssl.get(), bio, bio);
    SSL_set_accept_state(state_->ssl.get());
}

TlsStream::TlsStream(TlsStream&&) noexcept = default;
TlsStream& TlsStream::operator=(TlsStream&&) noexcept = default;
TlsStream::~TlsStream() = default;

IoResult TlsStream::handshake() {
    State& state = *state_;
    const Status progress = SSL_do_handshake(state.ssl.get()) == 1 ? Status::ok : state.stall();
    const Status sending = state.flush();
    if (progress == Status::ok && state.direct && !state.names_protocol()) {
        state.failure = "direct TLS needs the ALPN protocol postgresql";
        return {0, Status::closed};
    }
    return {0, progress == Status::closed || sending == Status::ok ? progress : sending};
}

IoResult TlsStream::read(std::span<char> room) {
    State& state = *state_;
    std::size_t total = 0;
    Status status = state.input_ended ? Status::closed : Status::ok;
    while (status == Status::ok && total < room.size()) {
        std::size_t bytes = 0;
        if (SSL_read_ex(state.ssl.get(), room.data() + total, room.size() - total, &bytes) != 1) {
            status = state.stall();
        } else if (state.socket.drained() && SSL_has_pending(state.ssl.get()) == 0) {
            status = Status::want_read; // Saves the recv that would only say so.
        }
        total += bytes;
    }
    state.awaits_socket = status == Status::want_read;
    // Reading writes only alerts. A peer that draws them and never reads must not make them pile up.
    if (TlsSocket::has_gathered() && state.flush() != Status::ok) {
        state.input_ended = true;
        status = Status::closed;
    }
    return {total, total > 0 ? Status::ok : status};
}

IoResult TlsStream::write(std::string_view bytes) {
    State& state = *state_;
    Status status = state.flush();
    std::size_t total = 0;
    if (status == Status::ok && !bytes.empty() && std::exchange(state.byte_withheld, false)) {
        total = 1;
    }
    while (status == Status::ok && total < bytes.size()) {
        const std::string_view batch = bytes.substr(total, batch_bytes);
        std::size_t taken = 0;
        if (SSL_write_ex(state.ssl.get(), batch.data(), batch.size(), &taken) != 1) {
            ERR_clear_error();
            state.output_ended = true;
        }
        total += taken;
        status = state.flush();
        // A caller with nothing left would not come back to send the records that are still here.
        if (status == Status::want_write && total == bytes.size()) {
            state.byte_withheld = true;
            --total;
        }
    }
    if (status == Status::closed) {
        return {0, status};
    }
    return {total, total > 0 ? Status::ok : status};
}

bool TlsStream::has_buffered_input() const {
    return state_->input_ended || (!state_->awaits_socket && SSL_has_pending(state_->ssl.get()) == 1);
}

void TlsStream::shutdown() {
    if (!state_->output_ended && failure().empty() && SSL_is_init_finished(state_->ssl.get()) == 1) {
        SSL_shutdown(state_->ssl.get());
        ERR_clear_error();
        state_->flush();
    }
    state_->output_ended = true;
}

std::string_view TlsStream::channel_binding() const {
    return state_->context->channel_binding_;
}

std::string_view TlsStream::failure() const {
    return state_->failure;
}

} // namespace notifyd::access
