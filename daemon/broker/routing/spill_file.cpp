#include "daemon/broker/routing/spill_file.hpp"

#include "libcore/os/crash_point.hpp"

namespace notifyd::routing {
namespace {

std::uint64_t whole_blocks(std::uint64_t bytes) {
    return (bytes + SpillFile::block_bytes - 1) / SpillFile::block_bytes * SpillFile::block_bytes;
}

} // namespace

SpillFile::SpillFile(std::string directory) : directory_{std::move(directory)} {
    file_.open(directory_);
}

std::uint64_t SpillFile::store(std::string_view bytes) {
    if (!file_ && !file_.open(directory_)) {
        os::throw_errno("cannot create a spill file");
    }
    const std::uint64_t offset = allocate(whole_blocks(bytes.size()));
    os::crash_point("spill-before-write");
    try {
        file_.write(offset, bytes);
    } catch (const std::system_error&) {
        discard(offset, bytes.size());
        throw;
    }
    os::crash_point("spill-written");
    return offset;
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
    file_.punch(offset, length);

    if (const auto next = holes_.find(offset + length); next != holes_.end()) {
        length += next->second;
        holes_.erase(next);
    }
    if (const auto after = holes_.lower_bound(offset); after != holes_.begin()) {
        if (const auto previous = std::prev(after); previous->first + previous->second == offset) {
            offset = previous->first;
            length += previous->second;
            holes_.erase(previous);
        }
    }
    if (offset + length == end_ && file_.truncate(offset)) {
        end_ = offset;
    } else {
        holes_.emplace(offset, length);
    }
}

} // namespace notifyd::routing
