#pragma once

#include "libcore/queue/position.hpp"

#include <atomic>

namespace notifyd::queue {

/// A reader's position, and whether it is reading now. They share a word so that a writer can move
/// a sleeping reader with one compare-and-swap that fails if the reader has woken.
class PositionWord {
public:
    struct State {
        Position position; ///< never() when the reader is absent.
        bool reading;
    };

    State load() const {
        const std::uint64_t word = word_.load();
        return {Position{word >> 1}, (word & 1) != 0};
    }
    /// From here to store(), nobody else moves the position.
    Position claim() { return Position{word_.fetch_or(1) >> 1}; }
    void store(Position position) { word_.store(position.bytes() << 1); }
    [[nodiscard]] bool try_advance(Position from, Position to) {
        std::uint64_t expected = from.bytes() << 1;
        return word_.compare_exchange_strong(expected, to.bytes() << 1);
    }

private:
    std::atomic<std::uint64_t> word_{Position::never().bytes() << 1};
};

} // namespace notifyd::queue
