#include "daemon/worker/transport.hpp"

#include <cerrno>
#include <sys/socket.h>

namespace notifyd::worker {
namespace {

using Status = IoResult::Status;

IoResult result_of(ssize_t moved, Status if_blocked) {
    if (moved > 0) {
        return {static_cast<std::size_t>(moved), Status::ok};
    }
    return {0, moved < 0 && (errno == EAGAIN || errno == EINTR) ? if_blocked : Status::closed};
}

} // namespace

bool Transport::opens_with_tls() const {
    constexpr char handshake_record = 0x16;
    char first = 0;
    return recv(socket_, &first, 1, MSG_PEEK) == 1 && first == handshake_record;
}

void Transport::start_tls(std::shared_ptr<const access::TlsContext> context, bool direct) {
    tls_ = std::make_unique<access::TlsStream>(std::move(context), socket_, direct);
}

IoResult Transport::read(std::span<char> room) {
    return tls_ ? tls_->read(room) : result_of(recv(socket_, room.data(), room.size(), 0), Status::want_read);
}

IoResult Transport::write(std::span<const iovec> pieces) {
    const iovec& first = pieces.front();
    if (tls_) {
        return tls_->write({static_cast<const char*>(first.iov_base), first.iov_len});
    }
    if (pieces.size() == 1) {
        return result_of(send(socket_, first.iov_base, first.iov_len, MSG_NOSIGNAL), Status::want_write);
    }
    msghdr message{};
    message.msg_iov = const_cast<iovec*>(pieces.data());
    message.msg_iovlen = pieces.size();
    return result_of(sendmsg(socket_, &message, MSG_NOSIGNAL), Status::want_write);
}

void Transport::finish() {
    if (tls_) {
        tls_->shutdown();
        tls_.reset();
    }
    shutdown(socket_, SHUT_WR);
}

} // namespace notifyd::worker
