#include "libcore/queue/interest.hpp"

namespace notifyd::queue {

std::uint32_t Interest::bit_of(std::string_view key, bool prefix) const {
    return (prefix ? queue_.prefix_hash(key) : queue_.hash(key)) % interest_bits;
}

void Interest::add(std::string_view key, bool prefix) {
    const std::uint32_t bit = bit_of(key, prefix);
    if (bit_users_[bit]++ == 0) {
        map_.words[bit / 64].fetch_or(std::uint64_t{1} << (bit % 64));
    }
    if (prefix && length_users_[key.size()]++ == 0) {
        map_.prefix_lengths.add(key.size());
    }
}

void Interest::remove(std::string_view key, bool prefix) {
    const std::uint32_t bit = bit_of(key, prefix);
    if (const auto users = bit_users_.find(bit); --users->second == 0) {
        bit_users_.erase(users);
        map_.words[bit / 64].fetch_and(~(std::uint64_t{1} << (bit % 64)));
    }
    if (prefix && --length_users_[key.size()] == 0) {
        map_.prefix_lengths.remove(key.size());
    }
}

} // namespace notifyd::queue
