#pragma once

#include <memory>
#include <vector>

namespace notifyd::broker {

/// Lends out working memory, so that a busy session allocates nothing and an idle one holds nothing.
template <class Item>
class Pool {
public:
    std::unique_ptr<Item> take() {
        if (spare_.empty()) {
            return std::make_unique<Item>();
        }
        auto [item, bytes] = std::move(spare_.back());
        spare_.pop_back();
        spare_bytes_ -= bytes;
        return std::move(item);
    }
    void give(std::unique_ptr<Item> item, std::size_t bytes) {
        bytes += sizeof(Item);
        if (spare_bytes_ + bytes <= max_spare_bytes) {
            spare_bytes_ += bytes;
            spare_.emplace_back(std::move(item), bytes);
        }
    }

private:
    static constexpr std::size_t max_spare_bytes = 8 << 20;

    std::vector<std::pair<std::unique_ptr<Item>, std::size_t>> spare_;
    std::size_t spare_bytes_ = 0;
};

} // namespace notifyd::broker
