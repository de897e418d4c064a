#pragma once

// All that differs between servers: how to connect, and how requests and replies are spelt.

#include "clients/bench/link.hpp"
#include "clients/bench/workload.hpp"

#include <span>

namespace notifyd::bench {

struct Request {
    std::string bytes;
    std::size_t replies = 0;
};

struct Message {
    enum class Kind { incomplete, delivery, acknowledgement, other };
    Kind kind = Kind::incomplete;
    std::size_t bytes = 0;
    std::string_view payload;
    /// How many of a delivery's first bytes, up to 8, mark later ones of this run as being of its size.
    std::size_t signature_bytes = 0;
};

struct Counter {
    std::string name;
    std::int64_t value;
};

using Names = std::span<const std::string>;

class Driver {
public:
    virtual ~Driver() = default;

    /// Any greeting is left queued, to travel with the first request.
    virtual std::unique_ptr<Link> connect() = 0;
    virtual Request listen(Names channels) const = 0;
    virtual Request unlisten(const std::string& channel) const = 0;
    /// What a publisher sends once, before all else.
    virtual Request prepare(Mode) const { return {}; }
    /// One transaction of `count` notifications.
    virtual Request publish(Mode, std::string_view channel, std::string_view payload,
                            std::size_t count) const = 0;
    /// Where `publish` has no replies: this ends each write, and has one.
    virtual std::string_view confirmation() const { return {}; }
    /// Reads the first message. Throws the server's errors, and queues answers to its pings.
    virtual Message parse(std::string_view input, Link& link) const = 0;

    // notifyd's own features. Other servers have no counters, and refuse the rest.
    virtual std::vector<Counter> wakeup_counters() { return {}; }
    virtual Request listen_to_prefixes(Names prefixes) const;
    virtual Request show_positions() const;
    virtual Request resume(Names channels, const std::string& position) const;
    virtual std::string position();
};

std::unique_ptr<Driver> make_driver(const std::string& url);
std::unique_ptr<Driver> make_postgres_driver(const std::string& url);
std::unique_ptr<Driver> make_redis_driver(const Address& address);
std::unique_ptr<Driver> make_nats_driver(const Address& address);

/// Sends a request, and waits for all replies that are due.
void exchange(const Driver& driver, Link& link, const Request& request, double timeout_s);

[[noreturn]] void throw_from_server(std::string_view text);

} // namespace notifyd::bench
