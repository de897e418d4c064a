#include "daemon/supervisor/control_server.hpp"

#include "config/control_path.hpp"
#include "libcore/base/text.hpp"
#include "libcore/os/fd.hpp"

#include <algorithm>
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/write.hpp>
#include <filesystem>
#include <fmt/format.h>
#include <list>
#include <sys/stat.h>

namespace notifyd::supervisor {
namespace {

using Protocol = asio::local::stream_protocol;

constexpr std::size_t max_connections = 256;

class Connection : public std::enable_shared_from_this<Connection> {
public:
    Connection(Protocol::socket socket, const Execute& execute)
        : socket_{std::move(socket)}, execute_{execute} {}

    void read() {
        if (ended_) {
            return; // Asio reports the end of a stream only once.
        }
        asio::async_read_until(socket_, asio::dynamic_buffer(input_, control::max_line_bytes + 1), '\n',
                               [self = shared_from_this()](std::error_code error, std::size_t bytes) {
                                   self->on_read(error, bytes);
                               });
    }

    void close() { ::shutdown(socket_.native_handle(), SHUT_RDWR); }

    std::chrono::steady_clock::time_point last_used = std::chrono::steady_clock::now();

private:
    void on_read(std::error_code error, std::size_t bytes) {
        const bool overlong = error == asio::error::not_found;
        ended_ = error == asio::error::eof; // The last line needs no newline.
        if (error && !overlong && !ended_) {
            return;
        }
        const std::string line = input_.substr(0, error ? input_.size() : bytes - 1);
        input_.erase(0, line.size() + 1);
        const bool rest_of_overlong = std::exchange(skipping_, overlong);
        if (rest_of_overlong || (!overlong && line.find_first_not_of(" \t\r") == std::string::npos)) {
            read();
        } else {
            answer(control::decode_request(line));
        }
    }

    void answer(const control::Request& request) {
        last_used = std::chrono::steady_clock::now();
        Respond respond = [self = shared_from_this(), id = request.id](control::Outcome outcome) {
            self->write(control::encode_reply(id, std::move(outcome)));
        };
        if (request.failure) {
            respond(*request.failure);
        } else {
            execute_(request.command, request.arguments, std::move(respond));
        }
    }

    void write(std::string reply) {
        auto owned = std::make_shared<std::string>(std::move(reply));
        asio::async_write(socket_, asio::buffer(*owned),
                          [self = shared_from_this(), owned](std::error_code error, std::size_t) {
                              if (!error) {
                                  self->read();
                              }
                          });
    }

    Protocol::socket socket_;
    const Execute& execute_;
    std::string input_;
    bool skipping_ = false;
    bool ended_ = false;
};

void remove_if_stale(const std::string& path) {
    const auto status = std::filesystem::symlink_status(path);
    if (!std::filesystem::exists(status)) {
        return;
    }
    if (!std::filesystem::is_socket(status)) {
        throw std::runtime_error{"something that is not a socket is already there"};
    }
    if (config::is_served(path)) {
        throw std::runtime_error{"it is in use, probably by another notifyd"};
    }
    std::filesystem::remove(path);
}

} // namespace

class ControlServer::Acceptor {
public:
    Acceptor(asio::io_context& io, std::string path, Execute execute)
        : path_{std::move(path)}, execute_{std::move(execute)}, socket_{io, Protocol{}}, pause_{io} {
        const Protocol::endpoint endpoint{path_};
        remove_if_stale(path_);
        socket_.bind(endpoint);
        // Nobody can connect before listen(), so the mode is never wider than this.
        if (::chmod(path_.c_str(), S_IRUSR | S_IWUSR | S_IRGRP | S_IWGRP) != 0) {
            os::throw_errno("chmod");
        }
        socket_.listen();
        accept();
    }
    ~Acceptor() { ::unlink(path_.c_str()); }

    const std::string& path() const { return path_; }

private:
    void accept() {
        socket_.async_accept([this](std::error_code error, Protocol::socket socket) {
            if (!error) {
                admit(std::move(socket));
                accept();
            } else if (error != asio::error::operation_aborted) {
                pause_.expires_after(std::chrono::milliseconds{100}); // Out of descriptors: do not spin.
                pause_.async_wait([this](std::error_code cancelled) {
                    if (!cancelled) {
                        accept();
                    }
                });
            }
        });
    }

    /// The longest idle makes way, so that leaked connections cannot lock the operator out.
    void admit(Protocol::socket socket) {
        connections_.remove_if([](const auto& connection) { return connection.expired(); });
        if (connections_.size() >= max_connections) {
            const auto idlest = std::ranges::min_element(
                connections_, {}, [](const auto& connection) { return connection.lock()->last_used; });
            idlest->lock()->close();
            connections_.erase(idlest);
        }
        const auto connection = std::make_shared<Connection>(std::move(socket), execute_);
        connections_.push_back(connection);
        connection->read();
    }

    std::string path_;
    Execute execute_;
    Protocol::acceptor socket_;
    asio::steady_timer pause_;
    std::list<std::weak_ptr<Connection>> connections_;
};

ControlServer::ControlServer(asio::io_context& io, const std::string& path, Execute execute) {
    try {
        acceptor_ = std::make_unique<Acceptor>(io, path, std::move(execute));
    } catch (const std::exception& error) {
        throw std::runtime_error{
            fmt::format("cannot open the control socket {}: {}", printable(path), error.what())};
    }
}

ControlServer::~ControlServer() = default;

const std::string& ControlServer::path() const {
    return acceptor_->path();
}

} // namespace notifyd::supervisor
