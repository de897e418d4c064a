#pragma once

#include "clients/bench/driver.hpp"
#include "clients/bench/histogram.hpp"
#include "clients/bench/traffic.hpp"

namespace notifyd::bench {

/// What the clients of one run share.
struct Run {
    const Workload& workload;
    Driver& driver;
    Payload payload{workload};
    std::vector<Destination> destinations = make_destinations(workload);

    std::vector<std::uint64_t> sent_to_group = std::vector<std::uint64_t>(workload.groups());
    std::uint64_t sent = 0;
    std::uint64_t unanswered = 0; ///< Replies that publishers wait for.
    std::uint64_t received = 0;
    std::uint64_t churned = 0;
    Histogram latencies;
};

/// A connection with a part to play. There is a virtual call for each read, and none for each message.
class Client {
public:
    Client(Run& run, std::unique_ptr<Link> link) : run_{run}, link_{std::move(link)} {}
    virtual ~Client() = default;

    Link& link() { return *link_; }
    /// Returns how many bytes it used.
    virtual std::size_t consume(std::string_view input) = 0;

    bool awaits_room = false; ///< The event loop's note that it is watching for room to write.

protected:
    Message parse(std::string_view input) { return run_.driver.parse(input, *link_); }

    Run& run_;
    std::unique_ptr<Link> link_;
};

} // namespace notifyd::bench
