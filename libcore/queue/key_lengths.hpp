#pragma once

#include "libcore/queue/run.hpp"

#include <array>
#include <atomic>
#include <bit>

namespace notifyd::queue {

/// The lengths of the prefixes that somebody wants. Matching a key costs one look-up per length,
/// however many prefixes there are. One writer; readers may be other processes.
class KeyLengths {
public:
    void add(std::size_t length) { words_[length / 64].fetch_or(bit(length)); }
    void remove(std::size_t length) { words_[length / 64].fetch_and(~bit(length)); }

    /// Offers each wanted start of `key`, shortest first, until `accept` returns true.
    template <class Accept>
    bool any_prefix(std::string_view key, Accept accept) const {
        for (std::size_t word = 0; word <= key.size() / 64; ++word) {
            for (std::uint64_t bits = words_[word].load(); bits != 0; bits &= bits - 1) {
                const std::size_t length = word * 64 + static_cast<std::size_t>(std::countr_zero(bits));
                if (length > key.size()) {
                    return false;
                }
                if (accept(key.substr(0, length))) {
                    return true;
                }
            }
        }
        return false;
    }

private:
    static std::uint64_t bit(std::size_t length) { return std::uint64_t{1} << (length % 64); }
    std::array<std::atomic<std::uint64_t>, max_key_bytes / 64 + 1> words_{};
};

} // namespace notifyd::queue
