#pragma once

#include "libcore/os/fd.hpp"

#include <sys/eventfd.h>

namespace notifyd::os {

/// Wakes a process from its event loop. Any process that inherited it may ring.
class Doorbell {
public:
    Doorbell() : fd_{eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)} {
        if (!fd_) {
            throw_errno("cannot create an eventfd");
        }
    }

    int fd() const { return fd_.get(); }
    void ring() const { eventfd_write(fd(), 1); }
    /// Returns how often it rang since the last call.
    eventfd_t silence() const {
        eventfd_t rings = 0;
        eventfd_read(fd(), &rings);
        return rings;
    }

private:
    Fd fd_;
};

} // namespace notifyd::os
