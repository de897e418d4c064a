#include "protocol/sql/arena.hpp"

namespace notifyd::sql {

void Arena::grow(std::size_t bytes) {
    constexpr std::size_t least_bytes = 512;
    constexpr std::size_t most_spare_bytes = 1 << 20;
    const std::size_t room = bytes + std::clamp(capacity_, least_bytes, most_spare_bytes);
    newest_ = new (::operator new(sizeof(Chunk) + room)) Chunk{newest_};
    next_ = newest_->room();
    limit_ = next_ + room;
    capacity_ += room;
}

void Arena::keep_newest() {
    free_chunks(std::exchange(newest_->older, nullptr));
    capacity_ = static_cast<std::size_t>(limit_ - newest_->room());
}

void Arena::free_chunks(Chunk* chunk) {
    while (chunk != nullptr) {
        ::operator delete(std::exchange(chunk, chunk->older));
    }
}

} // namespace notifyd::sql
