#include "libcore/queue/feed.hpp"

namespace notifyd::queue {

Batch& Feed::batch_for(std::size_t bytes) {
    const std::size_t full_bytes = queue_.full_batch_bytes();
    if (batches_.empty() || (!batches_.back().empty() && batches_.back().size() + bytes > full_bytes)) {
        batches_.emplace_back(queue_, origin_);
    }
    return batches_.back();
}

void Feed::add_gap(RunKind kind, std::string_view key, std::string_view reason) {
    batch_for(sizeof(RunHeader) + key.size() + reason.size()).add_gap(kind, key, reason);
}

bool Feed::flush() {
    stalled_ = false;
    while (!stalled_ && !batches_.empty() && !batches_.front().empty()) {
        if (!writer_.append(batches_.front())) {
            stalled_ = true;
        } else if (batches_.size() > 1) {
            batches_.pop_front();
        } else {
            batches_.front().clear();
        }
    }
    return !stalled_;
}

} // namespace notifyd::queue
