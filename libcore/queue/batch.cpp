#include "libcore/queue/batch.hpp"

#include "libcore/base/require.hpp"

#include <algorithm>

namespace notifyd::queue {

char* Batch::start_run(RunKind kind, std::size_t key_bytes) {
    require(key_bytes <= max_key_bytes, "names were checked before they reach the queue");
    last_offset_ = bytes_.size();
    char* const run = bytes_.extend(sizeof(RunHeader) + key_bytes);
    new (run) RunHeader{.key_bytes = static_cast<std::uint16_t>(key_bytes), .kind = kind, .origin = origin_};
    return run + sizeof(RunHeader);
}

void Batch::start_run(std::string_view database, std::string_view channel) {
    const std::size_t key_bytes = database.size() + 1 + channel.size();
    char* const key = start_run(RunKind::notifications, key_bytes);
    char* const separator = copy_bytes(key, database);
    *separator = '\0';
    copy_bytes(separator + 1, channel);
    last().hash = queue_.hash({key, key_bytes});
}

char* Batch::add_whole(RunKind kind, std::string_view key, std::string_view body) {
    std::copy(key.begin(), key.end(), start_run(kind, key.size()));
    last().hash = queue_.hash(key);
    last().body_bytes = static_cast<std::uint32_t>(body.size());
    bytes_.append(body);
    return bytes_.data() + size() - body.size();
}

char* Batch::add_run(std::string_view key, std::string_view frames, std::uint16_t notifications,
                     std::uint16_t commits) {
    char* const copy = add_whole(RunKind::notifications, key, frames);
    notifications_ += last().notifications = notifications;
    commits_ += last().commits = commits;
    return copy;
}

void Batch::add_gap(RunKind kind, std::string_view key, std::string_view reason) {
    add_whole(kind, key, reason);
}

void Batch::clear() {
    bytes_.clear();
    commits_ = notifications_ = 0;
}

} // namespace notifyd::queue
