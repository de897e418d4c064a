#include "daemon/broker/routing/spill_file.hpp"

#include "libcore/os/crash_point.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <sys/statvfs.h>

namespace notifyd::routing {
namespace {

std::uint64_t whole_blocks(std::uint64_t bytes) {
    return (bytes + SpillFile::block_bytes - 1) / SpillFile::block_bytes * SpillFile::block_bytes;
}

} // namespace

SpillFile::SpillFile(std::string directory) : directory_{std::move(directory)} {
    open();
}

bool SpillFile::open() {
    std::string path = directory_ + "/notifyd-spill-XXXXXX";
    file_ = os::Fd{mkostemp(path.data(), O_CLOEXEC)};
    return file_ && unlink(path.c_str()) == 0;
}

std::uint64_t SpillFile::store(std::string_view bytes) {
    if (!file_ && !open()) {
        os::throw_errno("cannot create a spill file");
    }
    const std::uint64_t offset = allocate(whole_blocks(bytes.size()));
    os::crash_point("spill-before-write");
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t written =
            pwrite(file_.get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
        if (written < 0) {
            const int cause = errno;
            discard(offset, bytes.size());
            throw std::system_error{cause, std::generic_category(), "cannot write the spill file"};
        }
        done += static_cast<std::size_t>(written);
    }
    os::crash_point("spill-written");
    return offset;
}

void SpillFile::load(std::uint64_t offset, std::span<char> bytes) const {
    const ssize_t got = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got != std::ssize(bytes)) {
        throw std::system_error{got < 0 ? errno : EIO, std::generic_category(), "cannot read the spill file"};
    }
}

std::uint64_t SpillFile::allocate(std::uint64_t bytes) {
    used_bytes_ += bytes;
    // Readers free the oldest space first, so a large hole is among the first few if there is one.
    int tries = 16;
    for (auto hole = holes_.begin(); hole != holes_.end() && tries-- > 0; ++hole) {
        if (const auto [offset, length] = *hole; length >= bytes) {
            holes_.erase(hole);
            if (length > bytes) {
                holes_.emplace(offset + bytes, length - bytes);
            }
            return offset;
        }
    }
    return std::exchange(end_, end_ + bytes);
}

void SpillFile::discard(std::uint64_t offset, std::size_t bytes) {
    std::uint64_t length = whole_blocks(bytes);
    used_bytes_ -= length;
    // If the file system cannot punch holes, the space is still reused, and freed with the file's end.
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(length));

    if (const auto next = holes_.find(offset + length); next != holes_.end()) {
        length += next->second;
        holes_.erase(next);
    }
    if (auto previous = holes_.lower_bound(offset);
        previous != holes_.begin() && (--previous, previous->first + previous->second == offset)) {
        offset = previous->first;
        length += previous->second;
        holes_.erase(previous);
    }
    if (offset + length == end_ && ftruncate(file_.get(), static_cast<off_t>(offset)) == 0) {
        end_ = offset;
    } else {
        holes_.emplace(offset, length);
    }
}

std::uint64_t SpillFile::free_disk_bytes() const {
    struct statvfs disk{};
    // With no file to ask, the attempt to store will say what is wrong.
    return fstatvfs(file_.get(), &disk) == 0 ? std::uint64_t{disk.f_bavail} * disk.f_frsize : INT64_MAX;
}

} // namespace notifyd::routing
