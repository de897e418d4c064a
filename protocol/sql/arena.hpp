#pragma once

#include "libcore/base/bytes.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

namespace notifyd::sql {

/// Memory that is handed out by moving a pointer and taken back all at once. What it has handed out
/// stays where it is when the arena grows or is moved.
class Arena {
public:
    Arena() = default;
    Arena(Arena&& other) noexcept { swap(other); }
    Arena& operator=(Arena&& other) noexcept {
        Arena{std::move(other)}.swap(*this);
        return *this;
    }
    ~Arena() { free_chunks(newest_); }

    char* allocate(std::size_t bytes) {
        bytes = (bytes + alignment - 1) & ~(alignment - 1);
        if (static_cast<std::size_t>(limit_ - next_) <= bytes) [[unlikely]] { // So that it is never null.

            grow(bytes);
        }
        return std::exchange(next_, next_ + bytes);
    }
    template <class T>
    std::span<T> array(std::size_t count) {
        T* items = room_for<T>(count);
        std::uninitialized_value_construct_n(items, count);
        return {items, count};
    }
    template <class T>
    std::span<T> copy(std::span<const T> source) {
        T* items = room_for<T>(source.size());
        std::uninitialized_copy(source.begin(), source.end(), items);
        return {items, source.size()};
    }
    std::string_view copy(std::string_view text) {
        char* const start = allocate(text.size());
        return {start, copy_bytes(start, text)};
    }
    template <class T>
    T* make(const T& value) {
        return std::construct_at(room_for<T>(1), value);
    }

    /// Keeps the newest chunk, so that repeated work soon stops allocating.
    void reset() {
        if (newest_ != nullptr) {
            if (newest_->older != nullptr) [[unlikely]] {
                keep_newest();
            }
            next_ = newest_->room();
        }
    }
    std::size_t capacity() const { return capacity_; }
    std::size_t used() const { return capacity_ - static_cast<std::size_t>(limit_ - next_); }

private:
    static constexpr std::size_t alignment = 8;
    struct Chunk {
        Chunk* older;
        char* room() { return reinterpret_cast<char*>(this + 1); }
    };

    template <class T>
    T* room_for(std::size_t count) {
        static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= alignment);
        return reinterpret_cast<T*>(allocate(sizeof(T[1]) * count));
    }
    void swap(Arena& other) noexcept {
        std::swap(newest_, other.newest_);
        std::swap(next_, other.next_);
        std::swap(limit_, other.limit_);
        std::swap(capacity_, other.capacity_);
    }
    [[gnu::noinline]] void grow(std::size_t bytes);
    [[gnu::noinline]] void keep_newest();
    static void free_chunks(Chunk* chunk);

    Chunk* newest_ = nullptr;
    char* next_ = nullptr;
    char* limit_ = nullptr;
    std::size_t capacity_ = 0;
};

} // namespace notifyd::sql
