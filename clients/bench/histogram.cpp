#include "clients/bench/histogram.hpp"

namespace notifyd::bench {

Nanoseconds Histogram::middle_of(std::size_t bucket) {
    const std::size_t shift = std::max<std::size_t>(bucket >> precision_bits, 1) - 1;
    const std::size_t lowest = (bucket - (shift << precision_bits)) << shift;
    return static_cast<Nanoseconds>(lowest + (std::size_t{1} << shift) / 2);
}

Nanoseconds Histogram::quantile(double fraction) const {
    std::uint64_t seen = 0;
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
        seen += buckets_[bucket];
        if (static_cast<double>(seen) >= fraction * static_cast<double>(count_)) {
            return std::min(middle_of(bucket), longest_);
        }
    }
    return longest_;
}

std::array<std::uint64_t, 6> Histogram::decades() const {
    std::array<std::uint64_t, 6> counts{};
    std::size_t decade = 0;
    Nanoseconds bound = 10'000;
    for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
        if (decade + 1 < counts.size() && middle_of(bucket) >= bound) {
            ++decade;
            bound *= 10;
        }
        counts[decade] += buckets_[bucket];
    }
    return counts;
}

} // namespace notifyd::bench
