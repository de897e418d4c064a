#include "daemon/broker/routing/topic_index.hpp"

namespace notifyd::routing {

void TopicIndex::insert(Topic& topic) {
    topics_.emplace(key_of(topic.key, topic.prefix), &topic);
    topic.index = this;
    if (topic.prefix && length_users_[topic.key.size()]++ == 0) {
        prefix_lengths_.add(topic.key.size());
    }
}

void TopicIndex::erase(Topic& topic) {
    topics_.erase(key_of(topic.key, topic.prefix));
    topic.index = nullptr;
    if (topic.prefix && --length_users_[topic.key.size()] == 0) {
        prefix_lengths_.remove(topic.key.size());
    }
}

std::vector<Topic*> TopicIndex::take_all() {
    std::vector<Topic*> all;
    all.reserve(topics_.size());
    for (const auto& [key, topic] : topics_) {
        all.push_back(topic);
    }
    for (Topic* const topic : all) {
        erase(*topic);
    }
    return all;
}

} // namespace notifyd::routing
