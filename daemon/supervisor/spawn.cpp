#include "daemon/supervisor/spawn.hpp"

#include "daemon/child/log.hpp"
#include "libcore/base/text.hpp"
#include "libcore/queue/queue.hpp"

#include <algorithm>
#include <csignal>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

namespace notifyd::supervisor {
namespace {

void close_all_but(std::vector<int> kept) {
    std::ranges::sort(kept);
    int next = STDERR_FILENO + 1;
    for (const int descriptor : kept) {
        for (; next < descriptor; ++next) {
            ::close(next);
        }
        next = descriptor + 1;
    }
    ::closefrom(next);
}

queue::Queue* own_queue = nullptr;
unsigned own_index = 0;

void stop_on_signal(int) {
    const int interrupted_errno = errno;
    own_queue->signal(own_index, queue::Reason::stop); // One atomic operation and one write.
    errno = interrupted_errno;
}

/// A terminal or a service manager may signal the whole process group. No child dies of that:
/// a worker stops cleanly on SIGTERM, and the rest is left to the supervisor.
void set_up_signals(const Role& role, child::Context& context) {
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
        std::signal(number, SIG_IGN);
    }
    if (role.is_worker()) {
        own_queue = &context.queue;
        own_index = context.index;
        std::signal(SIGTERM, stop_on_signal);
    }
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
}

/// The supervisor's objects are still on the stack, and their descriptors are closed. They must not be
/// destroyed, so nothing is thrown past this and the caller leaves by _exit.
int run_child(const Role& role, unsigned index, const config::Config& config, queue::Queue& queue,
              os::Fd link) noexcept {
    try {
        child::Context context{index, config, queue, std::move(link)};
        std::vector<int> kept = context.queue.descriptors();
        kept.push_back(context.link.get());
        kept.insert(kept.end(), role.files.begin(), role.files.end());
        for (const int socket : role.sockets) {
            kept.push_back(socket);
            context.listeners.emplace_back(socket);
        }
        close_all_but(std::move(kept));
        set_up_signals(role, context);
        child::start_logging(context.config, printable(role.name));
        return role.run(context);
    } catch (const std::exception& error) {
        spdlog::error("{}", printable(error.what()));
        return EXIT_FAILURE;
    }
}

} // namespace

Spawned spawn(const Role& role, unsigned index, const config::Config& config, queue::Queue& queue) {
    std::array<int, 2> pair{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair.data()) != 0) {
        os::throw_errno("socketpair");
    }
    os::Fd ours{pair[0]};
    os::Fd theirs{pair[1]};
    const pid_t supervisor = ::getpid();
    const pid_t pid = ::fork();
    if (pid < 0) {
        os::throw_errno("fork");
    }
    if (pid > 0) {
        return {pid, std::move(ours)};
    }
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != supervisor) {
        ::_exit(EXIT_FAILURE); // It died before the line above.
    }
    ::_exit(run_child(role, index, config, queue, std::move(theirs)));
}

} // namespace notifyd::supervisor
