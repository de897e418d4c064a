#pragma once

#include "libcore/queue/member.hpp"

#include <optional>

namespace notifyd::queue {

/// One worker's part of the listener table: a dense array with a word for each session that listens.
/// A slot is *following*, at its worker's position, or *pinned* at a position of its own. Everything
/// is O(1) but rescan().
class ListenerTable {
public:
    using Slot = std::uint32_t;

    explicit ListenerTable(const Member& member)
        : member_{member}, positions_{member.queue().listener_positions(member.index())} {}

    /// A following slot; none if the table is full.
    std::optional<Slot> acquire();
    void release(Slot slot);

    void pin(Slot slot, Position position) {
        pinned_ += static_cast<std::size_t>(!is_pinned(slot));
        positions_[slot].store(position, std::memory_order_relaxed);
        oldest_ = std::min(oldest_, position);
    }
    void follow(Slot slot) {
        pinned_ -= static_cast<std::size_t>(is_pinned(slot));
        positions_[slot].store(following, std::memory_order_relaxed);
        if (pinned_ == 0) {
            oldest_ = following;
        }
    }
    Position position(Slot slot) const { return positions_[slot].load(std::memory_order_relaxed); }
    bool is_pinned(Slot slot) const { return position(slot) != following; }

    std::size_t size() const { return used_ - free_.size(); }
    /// No pin is older than this; never() if there is none. It is exact after rescan().
    Position oldest_pin() const { return oldest_; }
    void rescan();

private:
    static constexpr Position following = Position::never();

    Member member_;
    std::span<std::atomic<Position>> positions_;
    std::vector<Slot> free_;
    Slot used_ = 0;
    std::size_t pinned_ = 0;
    Position oldest_ = following;
};

} // namespace notifyd::queue
