#include "daemon/worker/acceptor.hpp"

namespace notifyd::worker {
namespace {

constexpr std::size_t spare_descriptors = 8;
constexpr int accepts_per_turn = 64;
constexpr std::chrono::milliseconds pause_when_exhausted{10};

bool is_shortage(int error) {
    return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM;
}

} // namespace

Acceptor::Acceptor(asio::io_context& io, os::Fd socket, Connections& connections)
    : io_{io}, connections_{connections}, socket_{io, asio::ip::tcp::v4(), socket.release()}, pause_{io} {
    refill_spares();
    await();
}

void Acceptor::await() {
    socket_.async_wait(Socket::wait_read, [this](const asio::error_code& cancelled) {
        if (!cancelled) {
            accept_some();
        }
    });
}

void Acceptor::accept_some() {
    refill_spares();
    int error = 0;
    for (int count = 0; count < accepts_per_turn && error == 0; ++count) {
        error = accept_one(false);
        // The kernel reports a shortage even when nobody waits, and only the first is sure to.
        if (is_shortage(error) && count > 0) {
            error = EAGAIN;
        } else if (is_shortage(error) && connections_.close_least_useful()) {
            refill_spares();
            error = accept_one(false);
        }
    }
    if (is_shortage(error) && !spares_.empty()) {
        spares_.pop_back();
        error = accept_one(true);
    }
    if (!is_shortage(error)) {
        await();
        return;
    }
    pause_.expires_after(pause_when_exhausted);
    pause_.async_wait([this](const asio::error_code& cancelled) {
        if (!cancelled) {
            await();
        }
    });
}

int Acceptor::accept_one(bool surplus) {
    asio::ip::tcp::endpoint remote;
    auto size = static_cast<socklen_t>(remote.capacity());
    os::Fd accepted{accept4(socket_.native_handle(), remote.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!accepted) {
        return errno;
    }
    Socket socket{io_.get_executor()};
    asio::error_code failure;
    socket.assign(remote.protocol(), accepted.get(), failure);
    if (failure) {
        return ENOMEM;
    }
    accepted.release();
    connections_.add(std::move(socket), remote, surplus);
    return 0;
}

void Acceptor::refill_spares() {
    while (spares_.size() < spare_descriptors) {
        os::Fd spare{eventfd(0, EFD_CLOEXEC)};
        if (!spare) {
            return;
        }
        spares_.push_back(std::move(spare));
    }
}

} // namespace notifyd::worker
