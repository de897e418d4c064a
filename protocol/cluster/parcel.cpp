#include "protocol/cluster/parcel.hpp"

#include "libcore/base/text.hpp"
#include "protocol/cluster/numbers.hpp"
#include "protocol/pg/notification.hpp"

namespace notifyd::cluster {
namespace {

bool is_text(std::string_view bytes) {
    return bytes.find('\0') == std::string_view::npos && is_utf8(bytes);
}

/// Empty unless the key is well formed.
std::string_view checked_channel(std::string_view key) {
    const std::size_t separator = key.find('\0');
    if (separator > max_database_bytes) {
        return {};
    }
    const std::string_view channel = key.substr(separator + 1);
    return channel.size() <= max_channel_bytes && is_text(channel) ? channel : std::string_view{};
}

/// Zero unless every frame is well formed.
std::size_t count_frames(std::string_view frames, std::string_view channel) {
    constexpr std::size_t channel_at = pg::header_bytes + 4;
    const std::size_t least_bytes = pg::Notification{0, channel, {}}.frame_bytes();
    std::size_t count = 0;
    for (; !frames.empty(); ++count) {
        const std::size_t bytes = frames.size() < least_bytes ? 0 : pg::frame_bytes(frames.data());
        if (bytes < least_bytes || bytes > frames.size() || frames[0] != 'A' ||
            frames.substr(channel_at, channel.size()) != channel || frames[least_bytes - 2] != '\0' ||
            !is_text(frames.substr(least_bytes - 1, bytes - least_bytes)) || frames[bytes - 1] != '\0') {
            return 0;
        }
        frames.remove_prefix(bytes);
    }
    return count;
}

std::variant<ParcelRun, Malformed> decode_run(std::string_view bytes) {
    if (bytes.size() < run_header_bytes) {
        return Malformed{"a run's header is cut short"};
    }
    const std::uint64_t header = load_u64(bytes.data());
    const std::size_t key_bytes = header >> 48;
    const std::size_t frames_bytes = header & UINT32_MAX;
    if (run_header_bytes + key_bytes + frames_bytes > bytes.size()) {
        return Malformed{"a run is longer than its parcel"};
    }
    ParcelRun run{.key = bytes.substr(run_header_bytes, key_bytes),
                  .frames = bytes.substr(run_header_bytes + key_bytes, frames_bytes),
                  .commits = static_cast<std::uint16_t>(header >> 32)};
    const std::string_view channel = checked_channel(run.key);
    if (channel.empty()) {
        return Malformed{"a run has a bad database or channel name"};
    }
    const std::size_t count = count_frames(run.frames, channel);
    if (count == 0 || run.commits > count || (count > 1 && frames_bytes > max_run_bytes)) {
        return Malformed{"a run has bad notifications"};
    }
    run.notifications = static_cast<std::uint16_t>(count);
    return run;
}

} // namespace

char* write_parcel_header(std::uint64_t parcel_bytes, char* out) {
    store_u64(out, parcel_bytes - parcel_header_bytes);
    return out + parcel_header_bytes;
}

char* write_run(const ParcelRun& run, char* out) {
    store_u64(out, run.key.size() << 48 | std::uint64_t{run.commits} << 32 | run.frames.size());
    return std::ranges::copy(run.frames, std::ranges::copy(run.key, out + run_header_bytes).out).out;
}

std::optional<std::uint64_t> parcel_bytes(std::string_view bytes) {
    if (bytes.size() < parcel_header_bytes) {
        return std::nullopt;
    }
    return parcel_header_bytes + std::min(load_u64(bytes.data()), max_offset);
}

std::optional<Malformed> decode_parcel(std::string_view parcel, std::vector<ParcelRun>& runs) {
    runs.clear();
    if (parcel_bytes(parcel) != parcel.size()) {
        return Malformed{"a parcel has the wrong length"};
    }
    for (parcel.remove_prefix(parcel_header_bytes); !parcel.empty();) {
        const auto run = decode_run(parcel);
        if (const auto* const malformed = std::get_if<Malformed>(&run)) {
            return *malformed;
        }
        parcel.remove_prefix(runs.emplace_back(std::get<ParcelRun>(run)).encoded_bytes());
    }
    if (runs.empty() || runs.back().commits == 0) {
        return Malformed{"a parcel does not end with a commit"};
    }
    return std::nullopt;
}

} // namespace notifyd::cluster
