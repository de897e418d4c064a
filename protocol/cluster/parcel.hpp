#pragma once

// A parcel is one or more whole commits, which enter the receiver's queue together:
//
//   parcel        length of the runs:8  run...
//   run           key length:2  commits that end in it:2  notifications:2  key  notification...
//   key           database  zero:1  channel
//   notification  2 * shared + new sender:v  [sender:4]  length of the rest:v  rest
//
// "v" is LEB128. A payload is the first `shared` bytes of the one before it in the run, then the rest. What
// JetStream costs is mostly bytes, and payloads on one channel tend to start alike.

#include "libcore/base/buffer.hpp"
#include "protocol/cluster/envelope.hpp"

#include <optional>
#include <vector>

namespace notifyd::cluster {

inline constexpr std::size_t parcel_header_bytes = 8;
inline constexpr std::size_t max_database_bytes = 63;
inline constexpr std::size_t max_channel_bytes = 255;
inline constexpr std::size_t max_run_bytes = 32 << 10; ///< Of frames, unless there is only one.

/// Consecutive notifications on one channel, as NotificationResponse frames.
struct ParcelRun {
    std::string_view key;
    std::string_view frames;
    std::uint16_t notifications = 0;
    std::uint16_t commits = 0;
};

class ParcelWriter {
public:
    void start();
    void add(const ParcelRun& run);
    /// Valid until the next start().
    std::string_view finish();

private:
    Buffer bytes_;
};

/// The whole size of the parcel that `bytes` start with, once its header is there.
[[nodiscard]] std::optional<std::uint64_t> parcel_bytes(std::string_view bytes);

class ParcelReader {
public:
    static constexpr Malformed too_large{"a parcel is too large"};

    /// Decodes one whole parcel, whose frames may take `max_bytes`. If it returns nothing, every frame is
    /// one that a local session could have published.
    [[nodiscard]] std::optional<Malformed> read(std::string_view parcel, std::size_t max_bytes);
    /// Of the last parcel accepted. Their keys point into it.
    const std::vector<ParcelRun>& runs() const { return runs_; }

private:
    std::optional<Malformed> read_run(std::string_view& bytes);
    bool read_notifications(std::string_view& bytes, std::string_view channel, std::size_t count);

    std::vector<ParcelRun> runs_;
    std::vector<std::size_t> run_ends_; ///< In frames_, which moves as it grows.
    Buffer frames_;
};

} // namespace notifyd::cluster
