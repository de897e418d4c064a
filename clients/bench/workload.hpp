#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace notifyd::bench {

/// How a PostgreSQL client publishes. Redis and NATS have one way each.
enum class Mode { simple, prepared, unprepared };

enum class PayloadKind { plain, json, varied };

/// Where listeners are, seen from the publishers' notifyd worker.
enum class Placement { any, same, different };

/// When a publisher sends.
enum class Pacing {
    window, ///< Whenever fewer than `window` transactions await their acknowledgement.
    sleep,  ///< One transaction, its acknowledgement, a pause.
    rate,   ///< On a fixed schedule, however the server keeps up.
    ping,   ///< When everything sent has been acknowledged and delivered.
};

/// What every command is told.
struct Session {
    std::string url = "postgresql://127.0.0.1:7432";
    std::string publish_url; ///< Empty unless publishers use another server than listeners.
    double timeout_s = 30;
    bool json = false;
    bool progress = false;
    bool step = false;
};

/// Channels are split into groups of `channels_per_listener`, and each listener takes one whole group.
struct Workload {
    std::size_t channels = 1;
    std::size_t channels_per_listener = 1;
    double skew = 0;

    std::size_t publishers = 4; ///< For each channel when `timed`; else in all, each using every channel.
    std::size_t listeners = 1;  ///< For each channel, as are the next two.
    std::size_t stuck = 0;
    std::size_t resuming = 0;
    std::size_t idle = 0;
    std::size_t churners = 0;
    std::size_t prefixes = 0;
    bool positions = false;
    Placement placement = Placement::any;
    std::uint32_t workers = 1;

    Mode mode = Mode::simple;
    PayloadKind payload_kind = PayloadKind::plain;
    std::size_t payload_bytes = 64;
    std::size_t batch = 1;

    Pacing pacing = Pacing::window;
    std::size_t window = 256;
    double sleep_s = 0.01;
    double sleep_growth = 1;
    double rate = 0;
    bool timed = false; ///< Payloads carry their sending time.

    double duration_s = 5;
    std::uint64_t count = 0;

    bool floods_for_a_duration() const { return pacing == Pacing::window && count == 0; }
    std::size_t groups() const { return (channels + channels_per_listener - 1) / channels_per_listener; }
};

struct ConnectPlan {
    std::vector<std::size_t> clients{512, 1024, 2048, 4096, 8192};
    std::size_t repeats = 5;
};

} // namespace notifyd::bench
