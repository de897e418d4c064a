#include "tests/bench/mechanisms/stopwatch.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

namespace notifyd::bench {

Stopwatch::~Stopwatch() {
    for (const pid_t child : children_) {
        kill(child, SIGKILL);
        waitpid(child, nullptr, 0);
    }
}

void Stopwatch::fork(const std::function<void()>& body) {
    const pid_t child = ::fork();
    if (child < 0) {
        os::throw_errno("cannot fork");
    }
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (true) {
            body();
        }
    }
    children_.push_back(child);
}

std::int64_t Stopwatch::cpu_ns() const {
    std::int64_t total = os::read_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (const pid_t child : children_) {
        clockid_t clock = 0;
        clock_getcpuclockid(child, &clock);
        total += os::read_clock_ns(clock);
    }
    return total;
}

void wait_for_ring(const os::Doorbell& doorbell) {
    pollfd readable{doorbell.fd(), POLLIN, 0};
    poll(&readable, 1, -1);
    doorbell.silence();
}

void wait_for_signal(const queue::Member& member) {
    while (member.take_signals().bits == 0) {
        if (member.try_sleep()) {
            wait_for_ring(member.doorbell());
        }
    }
}

} // namespace notifyd::bench
