#include "libcore/queue/interest.hpp"

namespace notifyd::queue {

std::uint32_t Interest::bit_of(std::string_view key, bool prefix) const {
    return (prefix ? queue_.prefix_hash(key) : queue_.hash(key)) % interest_bits;
}

void Interest::add(std::string_view key, bool prefix) {
    const std::uint32_t bit = bit_of(key, prefix);
    if ((map_.words[bit / 64].fetch_or(std::uint64_t{1} << (bit % 64)) >> (bit % 64) & 1) != 0) {
        ++further_users_[bit];
    }
    if (prefix && length_users_[key.size()]++ == 0) {
        map_.prefix_lengths.add(key.size());
    }
}

void Interest::remove(std::string_view key, bool prefix) {
    const std::uint32_t bit = bit_of(key, prefix);
    if (const auto further = further_users_.find(bit); further == further_users_.end()) {
        map_.words[bit / 64].fetch_and(~(std::uint64_t{1} << (bit % 64)));
    } else if (--further->second == 0) {
        further_users_.erase(further);
    }
    if (prefix && --length_users_[key.size()] == 0) {
        map_.prefix_lengths.remove(key.size());
    }
}

} // namespace notifyd::queue
