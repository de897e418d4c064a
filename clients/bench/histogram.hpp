#pragma once

#include "clients/bench/clock.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

namespace notifyd::bench {

/// Latencies to within 1%, in constant memory.
class Histogram {
public:
    void record(Nanoseconds latency) {
        const auto value = static_cast<std::uint64_t>(latency);
        const auto shift = static_cast<unsigned>(std::bit_width(value >> (precision_bits + 1)));
        ++buckets_[(shift << precision_bits) + (value >> shift)];
        ++count_;
        longest_ = std::max(longest_, latency);
    }

    std::uint64_t count() const { return count_; }
    Nanoseconds longest() const { return longest_; }
    Nanoseconds quantile(double fraction) const;
    /// Counts below 0.01 ms, 0.1 ms and so on to 100 ms, and then the rest.
    std::array<std::uint64_t, 6> decades() const;

private:
    static constexpr unsigned precision_bits = 7;
    static Nanoseconds middle_of(std::size_t bucket);

    std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>(64 << precision_bits);
    std::uint64_t count_ = 0;
    Nanoseconds longest_ = 0;
};

} // namespace notifyd::bench
