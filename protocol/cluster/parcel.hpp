#pragma once

// A parcel is one or more whole commits, which enter the receiver's queue together:
//
//   parcel  length of the runs:8  run...
//   run     key length:2  commits that end in it:2  frames' length:4  key  NotificationResponse...
//   key     database  zero:1  channel

#include "protocol/cluster/envelope.hpp"

#include <optional>
#include <vector>

namespace notifyd::cluster {

inline constexpr std::size_t parcel_header_bytes = 8;
inline constexpr std::size_t run_header_bytes = 8;
inline constexpr std::size_t max_database_bytes = 63;
inline constexpr std::size_t max_channel_bytes = 255;
inline constexpr std::size_t max_run_bytes = 32 << 10; ///< Of frames, unless there is only one.

/// Consecutive notifications on one channel.
struct ParcelRun {
    std::string_view key;
    std::string_view frames;
    std::uint16_t commits = 0;
    std::uint16_t notifications = 0; ///< Not sent: the decoder counts them.

    std::size_t encoded_bytes() const { return run_header_bytes + key.size() + frames.size(); }
};

/// Each returns the end of what it wrote.
char* write_parcel_header(std::uint64_t parcel_bytes, char* out);
char* write_run(const ParcelRun& run, char* out);

/// The whole size of the parcel that `bytes` start with, once its header is there.
[[nodiscard]] std::optional<std::uint64_t> parcel_bytes(std::string_view bytes);

/// Replaces `runs` by those of one whole parcel. If it returns nothing, every frame is one that a local
/// session could have published on its run's channel.
[[nodiscard]] std::optional<Malformed> decode_parcel(std::string_view parcel, std::vector<ParcelRun>& runs);

} // namespace notifyd::cluster
