#pragma once

#include "libcore/queue/member.hpp"

#include <unordered_map>

namespace notifyd::queue {

/// A process's own view of its interest map: it counts each bit's users, so that it knows when to
/// clear one. To miss nothing, add() first and load the head afterwards: a writer stores the head
/// first and reads the map afterwards, so one of the two sees the other.
class Interest {
public:
    explicit Interest(const Member& member) : queue_{member.queue()}, map_{member.slot().interest} {}

    void add(std::string_view key, bool prefix);
    void remove(std::string_view key, bool prefix);

private:
    std::uint32_t bit_of(std::string_view key, bool prefix) const;

    const Queue& queue_;
    InterestMap& map_;
    std::unordered_map<std::uint32_t, std::uint32_t>
        further_users_; ///< Of the few bits that have more than one.
    std::array<std::uint32_t, max_key_bytes + 1> length_users_{};
};

inline bool may_want(const Queue& queue, unsigned process, const Run& run) {
    const InterestMap& map = queue.slot(process).interest;
    const auto is_set = [&](std::uint32_t hash) {
        return (map.words[hash % interest_bits / 64].load() >> (hash % 64) & 1) != 0;
    };
    return run.header.kind != RunKind::notifications || is_set(run.header.hash) ||
           map.prefix_lengths.any_prefix(
               run.key, [&](std::string_view prefix) { return is_set(queue.prefix_hash(prefix)); });
}

} // namespace notifyd::queue
