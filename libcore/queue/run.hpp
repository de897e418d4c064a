#pragma once

#include "libcore/queue/position.hpp"

#include <cstring>
#include <string>
#include <string_view>

namespace notifyd::queue {

inline constexpr std::size_t max_database_bytes = 63;
inline constexpr std::size_t max_key_bytes = max_database_bytes + 1 + 255;

/// A key is a database, a zero byte and a channel. So a channel's prefixes are its key's prefixes.
inline std::string make_key(std::string_view database, std::string_view channel) {
    return (std::string{database} + '\0').append(channel);
}
inline std::string_view database_of(std::string_view key) {
    return key.substr(0, key.find('\0'));
}
inline std::string_view channel_of(std::string_view key) {
    return key.substr(key.find('\0') + 1);
}

enum class RunKind : std::uint8_t {
    notifications, ///< The body is finished NotificationResponse frames.
    channel_gap,   ///< Notifications for the key were lost. The body says why.
    prefix_gap,    ///< The same for all keys that start so; an empty key means everything.
};

enum class Origin : std::uint8_t { client, relay, cluster };

/// A queue entry is this header, a key and a body, with no alignment and no padding.
struct [[gnu::packed]] RunHeader {
    std::uint64_t stamp; ///< Its position mixed with a secret, which no payload can imitate.
    std::uint32_t hash;  ///< Of the key.
    std::uint32_t body_bytes;
    std::uint32_t following_bytes; ///< From this run's end to the end of its append.
    std::uint16_t notifications;
    std::uint16_t commits; ///< That end in this run.
    std::uint16_t key_bytes;
    RunKind kind;
    Origin origin;
};

/// A view of one entry: consecutive notifications on one channel, which a reader routes as one.
struct Run {
    Run(const char* bytes, Position where) : position{where} {
        std::memcpy(&header, bytes, sizeof header);
        key = {bytes + sizeof header, header.key_bytes};
        body = {key.data() + key.size(), header.body_bytes};
    }

    Position body_position() const { return position.after(sizeof header + key.size()); }
    Position end() const { return body_position().after(body.size()); }
    /// No commit spans this position.
    Position append_end() const { return end().after(header.following_bytes); }

    Position position;
    RunHeader header;
    std::string_view key;
    std::string_view body;
};

} // namespace notifyd::queue
