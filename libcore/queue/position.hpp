#pragma once

#include <compare>
#include <cstdint>

namespace notifyd::queue {

inline constexpr std::uint64_t page_bytes = 64 << 10;

/// Bytes appended since the queue was created. Page slots are reused; positions never are.
class Position {
public:
    constexpr Position() = default;
    constexpr explicit Position(std::uint64_t bytes) : bytes_{bytes} {}
    /// Later than every real position: no reader, no pin, no limit.
    static constexpr Position never() { return Position{(std::uint64_t{1} << 63) - 1}; }

    constexpr std::uint64_t bytes() const { return bytes_; }
    constexpr std::uint64_t page() const { return bytes_ / page_bytes; }
    constexpr Position after(std::uint64_t bytes) const { return Position{bytes_ + bytes}; }
    /// Stops at the start of the queue.
    constexpr Position before(std::uint64_t bytes) const {
        return Position{bytes_ > bytes ? bytes_ - bytes : 0};
    }
    /// Zero if `earlier` is not.
    constexpr std::uint64_t since(Position earlier) const { return before(earlier.bytes_).bytes_; }
    friend constexpr auto operator<=>(Position, Position) = default;

private:
    std::uint64_t bytes_ = 0;
};

} // namespace notifyd::queue
