#include "libcore/os/unlinked_file.hpp"

#include <cstdlib>
#include <fcntl.h>
#include <sys/statvfs.h>

namespace notifyd::os {

bool UnlinkedFile::open(const std::string& directory) {
    std::string path = directory + "/notifyd-spill-XXXXXX";
    file_ = Fd{mkostemp(path.data(), O_CLOEXEC)};
    return file_ && unlink(path.c_str()) == 0;
}

void UnlinkedFile::write(std::uint64_t offset, std::string_view bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
        const ssize_t written =
            pwrite(fd(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
        if (written < 0) {
            throw_errno("cannot write the spill file");
        }
        done += static_cast<std::size_t>(written);
    }
}

void UnlinkedFile::read(std::uint64_t offset, std::span<char> bytes) const {
    const ssize_t got = pread(fd(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (got != std::ssize(bytes)) {
        throw std::system_error{got < 0 ? errno : EIO, std::generic_category(), "cannot read the spill file"};
    }
}

void UnlinkedFile::punch(std::uint64_t offset, std::uint64_t bytes) const {
    fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
              static_cast<off_t>(bytes));
}

bool UnlinkedFile::truncate(std::uint64_t bytes) const {
    return ftruncate(fd(), static_cast<off_t>(bytes)) == 0;
}

std::uint64_t UnlinkedFile::free_disk_bytes() const {
    struct statvfs disk{};
    // With no file to ask, the attempt to write will say what is wrong.
    return fstatvfs(fd(), &disk) == 0 ? std::uint64_t{disk.f_bavail} * disk.f_frsize : INT64_MAX;
}

} // namespace notifyd::os
