#pragma once

#include "protocol/pg/wire.hpp"

#include <algorithm>

namespace notifyd::pg {

inline constexpr std::size_t channel_offset = header_bytes + 4;

/// The content of a NotificationResponse. Neither text holds a zero byte.
struct Notification {
    std::uint32_t sender;
    std::string_view channel;
    std::string_view payload;

    std::size_t frame_bytes() const { return channel_offset + channel.size() + payload.size() + 2; }
};

/// Writes the frame to `notification.frame_bytes()` bytes at `frame`.
[[gnu::always_inline]] inline void encode(const Notification& notification, char* frame) {
    frame[0] = 'A';
    store_u32(frame + 1, static_cast<std::uint32_t>(notification.frame_bytes() - 1));
    store_u32(frame + header_bytes, notification.sender);
    char* end = copy_bytes(frame + channel_offset, notification.channel);
    *end++ = '\0';
    *copy_bytes(end, notification.payload) = '\0';
}

/// Reads a frame that `encode` wrote; it checks nothing.
inline Notification decode_notification(const char* frame) {
    const std::string_view channel{frame + channel_offset};
    const char* const payload = channel.data() + channel.size() + 1;
    return {load_u32(frame + header_bytes), channel, {payload, frame + frame_bytes(frame) - 1}};
}

} // namespace notifyd::pg
