#include "protocol/cluster/parcel.hpp"

#include "libcore/base/text.hpp"
#include "protocol/cluster/numbers.hpp"
#include "protocol/pg/notification.hpp"

namespace notifyd::cluster {
namespace {

constexpr std::size_t run_header_bytes = 6;
constexpr std::size_t sender_bytes = 4;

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

std::size_t shared_start(std::string_view one, std::string_view other) {
    const std::size_t most = std::min(one.size(), other.size());
    std::size_t length = 0;
    while (length + 8 <= most && std::memcmp(one.data() + length, other.data() + length, 8) == 0) {
        length += 8;
    }
    while (length < most && one[length] == other[length]) {
        ++length;
    }
    return length;
}

} // namespace

void ParcelWriter::start() {
    bytes_.clear();
    bytes_.extend(parcel_header_bytes);
}

void ParcelWriter::add(const ParcelRun& run) {
    for (const std::size_t number :
         {run.key.size(), std::size_t{run.commits}, std::size_t{run.notifications}}) {
        store_u16(bytes_.extend(2), static_cast<std::uint16_t>(number));
    }
    bytes_.append(run.key);
    pg::Notification previous{};
    for (const char* frame = run.frames.begin(); frame != run.frames.end(); frame += pg::frame_bytes(frame)) {
        const pg::Notification notification = pg::decode_notification(frame);
        const std::size_t shared = shared_start(previous.payload, notification.payload);
        const bool new_sender = notification.sender != previous.sender;
        append_varint(bytes_, 2 * shared + (new_sender ? 1 : 0));
        if (new_sender) {
            pg::store_u32(bytes_.extend(sender_bytes), notification.sender);
        }
        append_varint(bytes_, notification.payload.size() - shared);
        bytes_.append(notification.payload.substr(shared));
        previous = notification;
    }
}

std::string_view ParcelWriter::finish() {
    store_u64(bytes_.data(), bytes_.size() - parcel_header_bytes);
    return bytes_.view();
}

std::optional<std::uint64_t> parcel_bytes(std::string_view bytes) {
    if (bytes.size() < parcel_header_bytes) {
        return std::nullopt;
    }
    return parcel_header_bytes + std::min(load_u64(&bytes.front()), max_offset);
}

std::optional<Malformed> ParcelReader::read(std::string_view parcel, std::size_t max_bytes) {
    runs_.clear();
    run_ends_.clear();
    frames_.clear();
    if (parcel_bytes(parcel) != parcel.size()) {
        return Malformed{"a parcel has the wrong length"};
    }
    for (parcel.remove_prefix(parcel_header_bytes); !parcel.empty();) {
        if (const std::optional<Malformed> malformed = read_run(parcel)) {
            return malformed;
        }
        if (frames_.size() > max_bytes) {
            return too_large;
        }
    }
    if (runs_.empty() || runs_.back().commits == 0) {
        return Malformed{"a parcel does not end with a commit"};
    }
    for (std::size_t index = 0, start = 0; index < runs_.size(); start = run_ends_[index++]) {
        runs_[index].frames = frames_.view().substr(start, run_ends_[index] - start);
    }
    return std::nullopt;
}

std::optional<Malformed> ParcelReader::read_run(std::string_view& bytes) {
    if (bytes.size() < run_header_bytes) {
        return Malformed{"a run's header is cut short"};
    }
    const ParcelRun run{.key = bytes.substr(run_header_bytes, load_u16(&bytes.front())),
                        .notifications = load_u16(bytes.data() + 4),
                        .commits = load_u16(bytes.data() + 2)};
    bytes.remove_prefix(run_header_bytes + run.key.size());
    const std::string_view channel = checked_channel(run.key);
    if (channel.empty()) {
        return Malformed{"a run has a bad database or channel name"};
    }
    if (run.notifications == 0 || run.commits > run.notifications ||
        !read_notifications(bytes, channel, run.notifications)) {
        return Malformed{"a run has bad notifications"};
    }
    runs_.push_back(run);
    run_ends_.push_back(frames_.size());
    return std::nullopt;
}

bool ParcelReader::read_notifications(std::string_view& bytes, std::string_view channel, std::size_t count) {
    const std::size_t limit = frames_.size() + (count == 1 ? INT32_MAX : max_run_bytes);
    pg::Notification blank{.channel = channel};
    const std::size_t payload_at = blank.frame_bytes() - 1;
    for (std::size_t previous_bytes = 0; count > 0; --count) {
        const std::uint64_t tag = take_varint(bytes);
        if (tag % 2 != 0 && bytes.size() >= sender_bytes) {
            blank.sender = pg::load_u32(&bytes.front());
            bytes.remove_prefix(sender_bytes);
        } else if (tag % 2 != 0) {
            return false;
        }
        const std::uint64_t shared = tag / 2;
        const std::uint64_t rest = take_varint(bytes);
        const std::uint64_t frame_bytes = payload_at + shared + rest + 1;
        if (shared > previous_bytes || rest > bytes.size() || frames_.size() + frame_bytes > limit) {
            return false;
        }
        char* const frame = frames_.extend(frame_bytes);
        pg::encode(blank, frame);
        pg::store_u32(frame + 1, static_cast<std::uint32_t>(frame_bytes - 1));
        char* const payload = frame + payload_at;
        if (shared != 0) {
            std::memcpy(payload, frame - 1 - previous_bytes, shared);
        }
        payload[shared + bytes.copy(payload + shared, rest)] = '\0';
        bytes.remove_prefix(rest);
        previous_bytes = shared + rest;
        if (!is_text({payload, previous_bytes})) {
            return false;
        }
    }
    return true;
}

} // namespace notifyd::cluster
