#include "libcore/os/shared_memory.hpp"

#include "libcore/os/fd.hpp"

#include <cstdint>
#include <fcntl.h>
#include <sys/mman.h>

namespace notifyd::os {
namespace {

constexpr std::size_t small_page_bytes = 64 << 10; // The largest base page among Linux's platforms.
constexpr std::size_t huge_page_bytes = 2 << 20;
constexpr int madvise_collapse = 25; // MADV_COLLAPSE, which glibc 2.36 does not name.

std::size_t round_up(std::size_t bytes, std::size_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

std::size_t whole_pages(std::size_t bytes, HugePages wanted) {
    return round_up(bytes, wanted == HugePages::off ? small_page_bytes : huge_page_bytes);
}

} // namespace

SharedMemory::SharedMemory(std::size_t fixed_bytes, std::size_t ring_bytes, HugePages wanted)
    : fixed_bytes_{whole_pages(fixed_bytes, wanted)}, ring_bytes_{whole_pages(ring_bytes, wanted)},
      reservation_{mmap(nullptr, reserved_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)} {
    if (reservation_ == MAP_FAILED) {
        throw_errno("cannot reserve address space for the queue");
    }
    const auto address = reinterpret_cast<std::uintptr_t>(reservation_);
    base_ = static_cast<char*>(reservation_) + (round_up(address, huge_page_bytes) - address);

    if (wanted != HugePages::off && map(MFD_HUGETLB)) {
        obtained_ = "reserved";
    } else if (!map(0)) {
        munmap(reservation_, reserved_bytes());
        throw_errno("cannot allocate shared memory for the queue");
    } else if (wanted != HugePages::off &&
               madvise(base_, fixed_bytes_ + ring_bytes_, madvise_collapse) == 0) {
        obtained_ = "transparent";
    } else if (wanted == HugePages::on) {
        munmap(reservation_, reserved_bytes());
        throw_errno("huge_pages is on, but none were obtained (raise vm.nr_hugepages, or set it to try)");
    }
}

SharedMemory::~SharedMemory() {
    munmap(reservation_, reserved_bytes());
}

std::size_t SharedMemory::reserved_bytes() const {
    return fixed_bytes_ + 2 * ring_bytes_ + huge_page_bytes;
}

bool SharedMemory::map(unsigned memfd_flags) {
    const Fd file{memfd_create("notifyd-queue", MFD_CLOEXEC | memfd_flags)};
    const auto place = [&](char* address, std::size_t bytes, std::size_t offset) {
        return mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(),
                    static_cast<off_t>(offset)) != MAP_FAILED;
    };
    // Allocating now turns a later SIGBUS into an error at start.
    const std::size_t file_bytes = fixed_bytes_ + ring_bytes_;
    return file && fallocate(file.get(), 0, 0, static_cast<off_t>(file_bytes)) == 0 &&
           place(base_, file_bytes, 0) && place(base_ + file_bytes, ring_bytes_, fixed_bytes_);
}

} // namespace notifyd::os
