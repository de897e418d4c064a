#pragma once

#include "libcore/queue/position.hpp"

#include <array>
#include <atomic>
#include <optional>

namespace notifyd::cluster {

/// A value in shared memory with one writer, whose successor finds it whole wherever it was killed:
/// there are two copies, and one store says which counts.
template <class Value>
class Durable {
public:
    const Value& get() const { return copies_[word_.load() & 1]; }
    void set(const Value& value) {
        copies_[~word_.load() & 1] = value;
        confirm();
    }

    /// For a change that must happen together with an append: `value` is to count if, and only if, the
    /// writer appends at or after `head`. Then confirm() or withdraw().
    void propose(const Value& value, queue::Position head) {
        const std::uint64_t current = word_.load() & 1;
        copies_[current ^ 1] = value;
        word_.store(head.bytes() << 2 | proposed_bit | current);
    }
    /// The `head` of a proposal that is still open.
    std::optional<queue::Position> proposal() const {
        const std::uint64_t word = word_.load();
        return (word & proposed_bit) != 0 ? std::optional{queue::Position{word >> 2}} : std::nullopt;
    }
    void confirm() { word_.store(~word_.load() & 1); }
    void withdraw() { word_.store(word_.load() & 1); }

private:
    static constexpr std::uint64_t proposed_bit = 2;

    std::atomic<std::uint64_t> word_{0};
    std::array<Value, 2> copies_{};
};

} // namespace notifyd::cluster
