#include "libcore/base/buffer.hpp"

#include <algorithm>

namespace notifyd {

void Buffer::make_room(std::size_t bytes) {
    const std::size_t used = size();
    // Sliding only when the consumed part is at least as large keeps appends amortised O(1).
    if (used + bytes <= capacity() && used <= static_cast<std::size_t>(begin_ - storage_)) {
        std::copy_n(begin_, used, storage_);
    } else {
        const std::size_t wanted = std::max({used + bytes, 2 * used, std::size_t{64}});
        char* const larger = new char[wanted];
        std::copy_n(begin_, used, larger);
        delete[] std::exchange(storage_, larger);
        limit_ = larger + wanted;
    }
    begin_ = storage_;
    end_ = storage_ + used;
}

} // namespace notifyd
