#pragma once

#include "libcore/base/bytes.hpp"

#include <cstddef>
#include <cstring>
#include <string_view>
#include <utility>

namespace notifyd {

/// Bytes written at the back and consumed from the front. Unlike a string it hands out room without
/// filling it, and consuming is O(1). Growing invalidates pointers, but not offsets from data().
class Buffer {
public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept { swap(other); }
    Buffer& operator=(Buffer&& other) noexcept {
        Buffer{std::move(other)}.swap(*this);
        return *this;
    }
    ~Buffer() { delete[] storage_; }

    char* data() { return begin_; }
    const char* data() const { return begin_; }
    std::size_t size() const { return static_cast<std::size_t>(end_ - begin_); }
    bool empty() const { return begin_ == end_; }
    std::size_t capacity() const { return static_cast<std::size_t>(limit_ - storage_); }
    std::string_view view() const { return {begin_, size()}; }

    /// Adds `bytes` unwritten bytes, and returns where they start.
    [[gnu::always_inline]] char* extend(std::size_t bytes) {
        if (static_cast<std::size_t>(limit_ - end_) < bytes) [[unlikely]] {
            make_room(bytes);
        }
        return std::exchange(end_, end_ + bytes);
    }
    [[gnu::always_inline]] void append(std::string_view bytes) { copy_bytes(extend(bytes.size()), bytes); }
    void push_back(char byte) { *extend(1) = byte; }
    void truncate(std::size_t new_size) { end_ = begin_ + new_size; }
    void clear() { begin_ = end_ = storage_; }
    void consume(std::size_t bytes) {
        begin_ += bytes;
        if (empty()) {
            clear();
        }
    }
    void swap(Buffer& other) noexcept {
        std::swap(storage_, other.storage_);
        std::swap(begin_, other.begin_);
        std::swap(end_, other.end_);
        std::swap(limit_, other.limit_);
    }

private:
    [[gnu::noinline]] void make_room(std::size_t bytes);

    char* storage_ = nullptr;
    char* begin_ = nullptr;
    char* end_ = nullptr;
    char* limit_ = nullptr;
};

} // namespace notifyd
