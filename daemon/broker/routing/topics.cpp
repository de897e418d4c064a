#include "daemon/broker/routing/topics.hpp"

namespace notifyd::routing {

Topic& Topics::obtain(TopicIndex& index, std::string_view key, bool prefix) {
    if (Topic* const found = index.find(key, prefix)) {
        return *found;
    }
    Topic& topic = all_.emplace_back();
    topic.self = std::prev(all_.end());
    topic.key = key;
    topic.prefix = prefix;
    index.insert(topic);
    if (is_live(topic)) {
        interest_.add(key, prefix);
    }
    mark_untidy(topic);
    return topic;
}

void Topics::detach(Feed& feed) {
    mark_untidy(*feed.topic);
    feed.topic->detach(feed);
}

void Topics::tidy() {
    for (Topic* const topic : untidy_) {
        topic->untidy = false;
        const bool being_filled_with_history = topic->index != nullptr && !is_live(*topic);
        if (topic->feeds.empty()) {
            trim(*topic);
            remove(*topic);
        } else if (!being_filled_with_history) {
            trim(*topic);
        }
    }
    untidy_.clear();
}

void Topics::mark_all_untidy() {
    for (Topic& topic : all_) {
        if (topic.log.bytes() != 0) {
            mark_untidy(topic);
        }
    }
}

void Topics::trim(Topic& topic) {
    TopicLog& log = topic.log;
    log_bytes_ -= log.bytes();
    unwritten_bytes_ -= log.unwritten_bytes();
    log.trim(topic.oldest_cursor(), file_);
    log_bytes_ += log.bytes();
    unwritten_bytes_ += log.unwritten_bytes();
    // Trimming visits every waiting feed, so it comes round again only after as many pushes.
    topic.trim_at_log2 = static_cast<std::uint8_t>(
        std::bit_width(2 * log.in_ring().size() + topic.waiting_feeds().size() + 63));
}

void Topics::remove(Topic& topic) {
    if (is_live(topic)) {
        interest_.remove(topic.key, topic.prefix);
        if (on_removed_) {
            on_removed_(topic);
        }
    }
    if (topic.index != nullptr) {
        topic.index->erase(topic);
    }
    all_.erase(topic.self);
}

std::uint64_t Topics::ring_bytes_before(Position limit) const {
    std::uint64_t total = 0;
    for (const Topic& topic : all_) {
        total += topic.log.ring_bytes_before(limit);
    }
    return total;
}

void Topics::spill(Position limit) {
    Position floor = Position::never();
    for (Topic& topic : all_) {
        TopicLog& log = topic.log;
        const std::size_t unwritten_before = log.unwritten_bytes();
        const auto account = [&] { unwritten_bytes_ += log.unwritten_bytes() - unwritten_before; };
        try {
            log.spill(limit, queue_, file_, staging_);
        } catch (const std::system_error&) {
            account();
            throw;
        }
        account();
        if (!log.in_ring().empty()) {
            floor = std::min(floor, log.in_ring().front().position);
        }
    }
    ring_floor_ = floor;
}

} // namespace notifyd::routing
