#include "daemon/access/tls_socket.hpp"

#include "libcore/base/require.hpp"

#include <openssl/bio.h>
#include <sys/socket.h>

#include <cerrno>

namespace notifyd::access {
namespace {

thread_local Buffer gathered;

long on_control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
}

} // namespace

BIO* TlsSocket::make_bio() {
    static const BIO_METHOD* const method = [] {
        BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "notifyd socket");
        BIO_meth_set_read(made, on_read);
        BIO_meth_set_write(made, on_write);
        BIO_meth_set_ctrl(made, on_control);
        return made;
    }();
    BIO* bio = BIO_new(method);
    require(bio != nullptr, "there is memory for a BIO");
    BIO_set_data(bio, this);
    BIO_set_init(bio, 1);
    return bio;
}

int TlsSocket::on_read(BIO* bio, char* room, int size) {
    auto& self = *static_cast<TlsSocket*>(BIO_get_data(bio));
    const auto received = static_cast<int>(::recv(self.fd_, room, static_cast<std::size_t>(size), 0));
    self.drained_ = received < size;
    BIO_clear_retry_flags(bio);
    if (received < 0 && errno == EAGAIN) {
        BIO_set_retry_read(bio);
    }
    return received;
}

int TlsSocket::on_write(BIO* /*bio*/, const char* bytes, int size) {
    gathered.append({bytes, static_cast<std::size_t>(size)});
    return size;
}

bool TlsSocket::has_gathered() {
    return !gathered.empty();
}

bool TlsSocket::flush() {
    if (!unsent_.empty()) {
        unsent_.append(gathered.view());
        gathered.clear();
    }
    Buffer& next = unsent_.empty() ? gathered : unsent_;
    if (next.empty()) {
        return true;
    }
    const ssize_t sent = ::send(fd_, next.data(), next.size(), MSG_NOSIGNAL);
    const bool usable = sent >= 0 || errno == EAGAIN;
    next.consume(sent > 0 ? static_cast<std::size_t>(sent) : 0);
    unsent_.append(gathered.view());
    gathered.clear();
    if (unsent_.empty()) {
        unsent_ = {};
    }
    return usable;
}

} // namespace notifyd::access
