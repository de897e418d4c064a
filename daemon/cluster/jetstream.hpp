#pragma once

// The part of JetStream's API that a node uses. libnats's ordered consumer is not used, because it
// recovers by itself and would hide what retention had dropped meanwhile.

#include "daemon/cluster/nats.hpp"
#include "daemon/cluster/state.hpp"

namespace notifyd::cluster {

inline std::string subject_of(const config::Cluster& settings) {
    return "notifyd." + settings.name;
}

struct Joining {
    std::string greeting;
    Cursor cursor;                     ///< If it has no time, reading starts from when the daemon did.
    std::int64_t started_monotonic_ns; ///< When that was.
};

struct Joined {
    std::size_t max_message_bytes;
    std::string inbox;           ///< The consumer delivers here, once it is subscribed to.
    std::optional<Cursor> start; ///< Only if the cursor had no time.
    bool missed_some = false;    ///< Messages since the daemon's start may have been dropped.
};

/// Creates the stream if need be, stores the greeting, and creates a consumer. Throws NatsFailure, or
/// JSON's exceptions.
Joined join_stream(NatsClient& nats, const config::Cluster& settings, const Joining& joining);

/// The stream's number for a published message. Throws as join_stream does.
std::uint64_t read_acknowledgement(std::string_view answer);

/// What a delivered message's reply subject says of it.
struct Delivery {
    Cursor at;
    std::uint64_t serial;  ///< Counts this consumer's deliveries from 1.
    std::uint64_t pending; ///< Messages after it.
};
[[nodiscard]] std::optional<Delivery> read_delivery(std::string_view reply_subject);

} // namespace notifyd::cluster
