#pragma once

#include "daemon/relay/connection.hpp"
#include "daemon/relay/demand.hpp"
#include "daemon/relay/intake.hpp"

namespace notifyd::relay {

/// One way to read notifications over one connection. Whatever fails throws Lost.
class Source {
public:
    struct Context {
        const config::Relay& settings;
        const Coverage& coverage;
        Connection& connection;
        Intake& intake;
        Demand& demand;
        /// Where a source names the leases that it has begun to feed.
        std::vector<std::string>& begun;
    };

    virtual ~Source() = default;

    /// Handles the input that has been read, and sends what is due.
    virtual void step() = 0;
    /// How long to let input gather before the next step.
    virtual std::chrono::nanoseconds rest_time() { return {}; }
    /// Makes the upstream say something, and shows it that the relay lives.
    virtual void ping() = 0;
    /// Whether it has been set up.
    virtual bool running() const = 0;
    /// Whether the upstream may rightly be silent for any length of time.
    virtual bool patient() const { return false; }
    virtual std::int64_t lag_us() const = 0;
};

/// By LISTEN.
[[nodiscard]] std::unique_ptr<Source> make_listen_source(const Source::Context& context);
/// By logical replication.
[[nodiscard]] std::unique_ptr<Source> make_wal_source(const Source::Context& context);

} // namespace notifyd::relay
