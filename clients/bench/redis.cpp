#include "clients/bench/lines.hpp"

namespace notifyd::bench {
namespace {

std::string bulk(std::string_view text) {
    return '$' + std::to_string(text.size()) + "\r\n" + std::string{text} + "\r\n";
}

std::string command(std::string_view name, Names arguments) {
    std::string bytes = '*' + std::to_string(arguments.size() + 1) + "\r\n" + bulk(name);
    for (const std::string& argument : arguments) {
        bytes += bulk(argument);
    }
    return bytes;
}

class RedisDriver final : public Driver {
public:
    explicit RedisDriver(const Address& address) : address_{address} {}

    std::unique_ptr<Link> connect() override { return std::make_unique<Link>(address_); }

    Request listen(Names channels) const override {
        return {command("SUBSCRIBE", channels), channels.size()};
    }

    Request unlisten(const std::string& channel) const override {
        return {command("UNSUBSCRIBE", {&channel, 1}), 1};
    }

    /// A plain pipeline stands for a transaction: MULTI and EXEC would only slow Redis down.
    Request publish(Mode, std::string_view channel, std::string_view payload,
                    std::size_t count) const override {
        const std::string one = command("PUBLISH", std::vector{std::string{channel}, std::string{payload}});
        Request request;
        for (; request.replies < count; ++request.replies) {
            request.bytes += one;
        }
        return request;
    }

    Message parse(std::string_view input, Link&) const override {
        LineReader reader{input};
        const std::string_view first = reader.line();
        if (first == "*3") {
            const auto string = [&] { return reader.counted(LineReader::last_number(reader.line())); };
            const bool delivery = string() == "message";
            string();
            if (delivery) {
                return reader.message(Message::Kind::delivery, string(), 8);
            }
            reader.line();
        } else if (!first.empty() && !first.starts_with(':')) {
            throw_from_server(first);
        }
        return reader.message(Message::Kind::acknowledgement);
    }

private:
    Address address_;
};

} // namespace

std::unique_ptr<Driver> make_redis_driver(const Address& address) {
    return std::make_unique<RedisDriver>(address);
}

} // namespace notifyd::bench
