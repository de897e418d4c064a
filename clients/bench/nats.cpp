#include "clients/bench/lines.hpp"

#include <fmt/format.h>

namespace notifyd::bench {
namespace {

constexpr std::string_view ping = "PING\r\n";

/// A channel's digits: unique on a connection, and of one width, as all deliveries must be.
std::string_view subscription_id(std::string_view channel) {
    return channel.substr(channel.find_first_of("0123456789"));
}

class NatsDriver final : public Driver {
public:
    explicit NatsDriver(const Address& address) : address_{address} {}

    std::unique_ptr<Link> connect() override {
        auto link = std::make_unique<Link>(address_);
        link->queue("CONNECT {\"verbose\":false,\"pedantic\":false}\r\n");
        return link;
    }

    Request prepare(Mode) const override { return {std::string{ping}, 1}; }

    Request listen(Names channels) const override {
        std::string bytes;
        for (const std::string& channel : channels) {
            bytes += fmt::format("SUB {} {}\r\n", channel, subscription_id(channel));
        }
        return {bytes.append(ping), 1};
    }

    Request unlisten(const std::string& channel) const override {
        return {fmt::format("UNSUB {}\r\n{}", subscription_id(channel), ping), 1};
    }

    Request publish(Mode, std::string_view channel, std::string_view payload,
                    std::size_t count) const override {
        Request request;
        while (count-- > 0) {
            request.bytes += fmt::format("PUB {} {}\r\n{}\r\n", channel, payload.size(), payload);
        }
        return request;
    }

    std::string_view confirmation() const override { return ping; }

    Message parse(std::string_view input, Link& link) const override {
        LineReader reader{input};
        const std::string_view line = reader.line();
        if (line.starts_with("MSG ")) {
            return reader.message(Message::Kind::delivery, reader.counted(LineReader::last_number(line)), 4);
        }
        if (line == "PING") {
            link.queue("PONG\r\n");
        } else if (line.starts_with('-')) {
            throw_from_server(line);
        }
        return reader.message(line == "PONG" ? Message::Kind::acknowledgement : Message::Kind::other);
    }

private:
    Address address_;
};

} // namespace

std::unique_ptr<Driver> make_nats_driver(const Address& address) {
    return std::make_unique<NatsDriver>(address);
}

} // namespace notifyd::bench
