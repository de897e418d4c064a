#pragma once

#ifdef NOTIFYD_CRASH_POINTS
#include <csignal>
#include <cstdlib>
#include <string>
#include <unistd.h>
#endif

namespace notifyd::os {

/// A named step at which a test can kill or stop a process; nothing in a normal build. A test arms
/// it, for one process, by creating NAME.kill or NAME.stop in the folder that CRASH_POINTS names.
inline void crash_point([[maybe_unused]] const char* name) {
#ifdef NOTIFYD_CRASH_POINTS
    static const char* const folder = std::getenv("CRASH_POINTS");
    if (folder != nullptr) {
        const std::string stem = std::string{folder} + '/' + name;
        if (unlink((stem + ".kill").c_str()) == 0) {
            raise(SIGKILL);
        } else if (unlink((stem + ".stop").c_str()) == 0) {
            raise(SIGSTOP);
        }
    }
#endif
}

} // namespace notifyd::os
