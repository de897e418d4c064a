#pragma once

#include <cstddef>
#include <string_view>

namespace notifyd::os {

enum class HugePages { off, attempt, on };

/// One zero-filled memfd that forked processes share: a fixed part, then a ring. The ring is mapped
/// twice in a row, so that bytes which wrap around its end are contiguous.
class SharedMemory {
public:
    /// Both sizes are rounded up to whole pages, huge ones unless they are off.
    SharedMemory(std::size_t fixed_bytes, std::size_t ring_bytes, HugePages wanted);
    SharedMemory(const SharedMemory&) = delete;
    SharedMemory& operator=(const SharedMemory&) = delete;
    ~SharedMemory();

    char* fixed() const { return base_; }
    char* ring() const { return base_ + fixed_bytes_; }
    std::size_t ring_bytes() const { return ring_bytes_; }
    /// What was really obtained: "reserved", "transparent" or "none".
    std::string_view huge_pages() const { return obtained_; }

private:
    bool map(unsigned memfd_flags);
    std::size_t reserved_bytes() const;

    std::size_t fixed_bytes_;
    std::size_t ring_bytes_;
    void* reservation_;
    char* base_;
    std::string_view obtained_ = "none";
};

} // namespace notifyd::os
