#pragma once

#include "libcore/os/unlinked_file.hpp"

#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace notifyd::routing {

/// An unlinked file that stores byte strings and gives their space back. Failures are system_errors.
class SpillFile {
public:
    static constexpr std::size_t block_bytes = 4096;

    /// Opens the file now if it can, since descriptors may have run out by the time it is needed.
    explicit SpillFile(std::string directory);

    /// Returns the offset. After a failure nothing is stored.
    std::uint64_t store(std::string_view bytes);
    void load(std::uint64_t offset, std::span<char> bytes) const { file_.read(offset, bytes); }
    void discard(std::uint64_t offset, std::size_t bytes);

    std::uint64_t used_bytes() const { return used_bytes_; }
    std::uint64_t free_disk_bytes() const { return file_.free_disk_bytes(); }

private:
    std::uint64_t allocate(std::uint64_t bytes);

    std::string directory_;
    os::UnlinkedFile file_;
    std::map<std::uint64_t, std::uint64_t> holes_; ///< Offset to length; no two touch.
    std::uint64_t end_ = 0;
    std::uint64_t used_bytes_ = 0;
};

} // namespace notifyd::routing
