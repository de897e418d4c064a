#pragma once

#include "libcore/os/fd.hpp"

#include <cstdint>
#include <span>
#include <string_view>

namespace notifyd::os {

/// Disk space with no name, which goes when its last holder does. Failures are system_errors.
class UnlinkedFile {
public:
    /// Returns whether it worked; errno says why not.
    bool open(const std::string& directory);
    explicit operator bool() const { return static_cast<bool>(file_); }
    int fd() const { return file_.get(); }

    void write(std::uint64_t offset, std::string_view bytes) const;
    void read(std::uint64_t offset, std::span<char> bytes) const;
    /// Gives the space back, if the file system can punch holes.
    void punch(std::uint64_t offset, std::uint64_t bytes) const;
    bool truncate(std::uint64_t bytes) const;
    std::uint64_t free_disk_bytes() const;

private:
    Fd file_;
};

} // namespace notifyd::os
