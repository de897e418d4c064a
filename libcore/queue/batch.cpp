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
    char* const separator = std::copy(database.begin(), database.end(), key);
    *separator = '\0';
    std::copy(channel.begin(), channel.end(), separator + 1);
    last().hash = queue_.hash({key, key_bytes});
}

void Batch::add_gap(RunKind kind, std::string_view key, std::string_view reason) {
    std::copy(key.begin(), key.end(), start_run(kind, key.size()));
    last().hash = queue_.hash(key);
    last().body_bytes = static_cast<std::uint32_t>(reason.size());
    bytes_.append(reason);
}

void Batch::clear() {
    bytes_.clear();
    commits_ = notifications_ = 0;
}

} // namespace notifyd::queue
