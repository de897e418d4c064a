#pragma once

#include "daemon/broker/routing/topic.hpp"

#include <unordered_map>

namespace notifyd::routing {

/// Finds the topics that a run belongs to. It does not own them.
class TopicIndex {
public:
    explicit TopicIndex(const queue::Queue& queue) : queue_{queue} {}

    Topic* find(std::string_view key, bool prefix) const { return find(key_of(key, prefix)); }
    void insert(Topic& topic);
    void erase(Topic& topic);
    /// Empties the index.
    std::vector<Topic*> take_all();
    bool empty() const { return topics_.empty(); }

    /// Visits the channel with this key and hash, and each prefix of it.
    template <class Visit>
    void match(std::string_view key, std::uint32_t hash, Visit visit) const {
        if (Topic* const channel = find(Key{key, hash, false})) {
            visit(*channel);
        }
        prefix_lengths_.any_prefix(key, [&](std::string_view start) {
            if (Topic* const prefix = find(start, true)) {
                visit(*prefix);
            }
            return false;
        });
    }

private:
    struct Key {
        std::string_view text;
        std::uint32_t hash;
        bool prefix;
        friend bool operator==(const Key& left, const Key& right) {
            return left.hash == right.hash && left.prefix == right.prefix && same_text(left.text, right.text);
        }
    };
    struct KeyHash {
        std::size_t operator()(const Key& key) const noexcept { return key.hash; }
    };

    Key key_of(std::string_view key, bool prefix) const {
        return {key, prefix ? queue_.prefix_hash(key) : queue_.hash(key), prefix};
    }
    Topic* find(const Key& key) const {
        const auto found = topics_.find(key);
        return found == topics_.end() ? nullptr : found->second;
    }

    const queue::Queue& queue_;
    std::unordered_map<Key, Topic*, KeyHash> topics_;
    queue::KeyLengths prefix_lengths_;
    std::array<std::uint32_t, queue::max_key_bytes + 1> length_users_{};
};

} // namespace notifyd::routing
