#include "daemon/child/link.hpp"

#include "libcore/base/buffer.hpp"
#include "protocol/control/message.hpp"

#include <asio/io_context.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <nlohmann/json.hpp>
#include <sys/socket.h>

namespace notifyd::child {

/// Pending waits keep it alive after the Link has gone.
class Link::Stream : public std::enable_shared_from_this<Stream> {
public:
    Stream(asio::io_context& io, os::Fd socket, std::function<void(nlohmann::json)> on_message,
           std::function<void()> on_close)
        : socket_{io, socket.release()}, on_message_{std::move(on_message)}, on_close_{std::move(on_close)} {}

    void read() {
        constexpr std::size_t chunk_bytes = 64 << 10;
        const std::size_t kept = input_.size();
        socket_.async_read_some(asio::buffer(input_.extend(chunk_bytes), chunk_bytes),
                                [self = shared_from_this(), kept](std::error_code error, std::size_t bytes) {
                                    self->input_.truncate(kept + bytes);
                                    self->on_read(error, kept);
                                });
    }

    void write(std::string_view line) {
        const bool waiting = !output_.empty();
        output_.append(line);
        if (!waiting) {
            flush();
        }
    }

    void close() {
        std::error_code ignored;
        socket_.close(ignored); // NOLINT(bugprone-unused-return-value)
    }

private:
    void on_read(std::error_code error, std::size_t searched) {
        while (socket_.is_open()) {
            const std::size_t end = input_.view().find('\n', std::exchange(searched, 0));
            if (end == std::string_view::npos) {
                break;
            }
            auto message = nlohmann::json::parse(input_.view().substr(0, end));
            input_.consume(end + 1);
            on_message_(std::move(message));
        }
        if (!socket_.is_open()) {
            return;
        }
        if (error) {
            close();
            on_close_();
        } else {
            read();
        }
    }

    void flush() {
        while (!output_.empty() && socket_.is_open()) {
            const ssize_t sent =
                ::send(socket_.native_handle(), output_.data(), output_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
            if (sent >= 0) {
                output_.consume(static_cast<std::size_t>(sent));
            } else if (errno == EPIPE || errno == ECONNRESET) {
                break; // The reading side reports it.
            } else {
                socket_.async_wait(asio::posix::stream_descriptor::wait_write,
                                   [self = shared_from_this()](std::error_code) { self->flush(); });
                return;
            }
        }
        output_ = {};
    }

    asio::posix::stream_descriptor socket_;
    std::function<void(nlohmann::json)> on_message_;
    std::function<void()> on_close_;
    Buffer input_;
    Buffer output_;
};

Link::Link(asio::io_context& io, os::Fd socket, std::function<void(nlohmann::json)> on_message,
           std::function<void()> on_close)
    : stream_{std::make_shared<Stream>(io, std::move(socket), std::move(on_message), std::move(on_close))} {
    stream_->read();
}

Link::~Link() {
    stream_->close();
}

void Link::send(const nlohmann::json& message) {
    stream_->write(control::to_line(message));
}

void Link::reply(const nlohmann::json& request, nlohmann::json result) {
    send({{"type", "reply"}, {"id", request.at("id")}, {"result", std::move(result)}});
}

} // namespace notifyd::child
