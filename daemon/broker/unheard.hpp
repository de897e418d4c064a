#pragma once

#include "libcore/queue/batch.hpp"

namespace notifyd::broker {

/// The channels lately notified that had no listener on any worker: a fixed table in which a newer
/// channel replaces an older one with the same slot.
class Unheard {
public:
    struct Channel {
        std::string key; ///< Empty in an unused slot.
        std::uint64_t notifications = 0;
        std::int64_t last_ms = 0;
    };

    void note(const queue::Queue& queue, const queue::Batch& appended);
    std::span<const Channel> channels() const { return channels_; }

private:
    std::array<Channel, 256> channels_;
};

} // namespace notifyd::broker
