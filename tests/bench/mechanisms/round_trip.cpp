// One process wakes another, and sleeps until that one has woken it in turn.

#include "tests/bench/mechanisms/stopwatch.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <csignal>

namespace notifyd::bench {
namespace {

/// Left to the scheduler, a run would measure whether the two happened to share a core.
void stay_on_this_core() {
    cpu_set_t core;
    CPU_ZERO(&core);
    CPU_SET(sched_getcpu(), &core);
    if (sched_setaffinity(0, sizeof core, &core) != 0) {
        os::throw_errno("cannot choose a core");
    }
}

/// Whose turn it is, under a process-shared mutex.
class Baton {
public:
    Baton() {
        pthread_mutexattr_t shared_mutex;
        pthread_mutexattr_init(&shared_mutex);
        pthread_mutexattr_setpshared(&shared_mutex, PTHREAD_PROCESS_SHARED);
        pthread_mutex_init(&mutex_, &shared_mutex);
        pthread_condattr_t shared_condition;
        pthread_condattr_init(&shared_condition);
        pthread_condattr_setpshared(&shared_condition, PTHREAD_PROCESS_SHARED);
        pthread_cond_init(&passed_, &shared_condition);
    }

    void await_and_pass(bool side) {
        pthread_mutex_lock(&mutex_);
        while (holder_ != side) {
            pthread_cond_wait(&passed_, &mutex_);
        }
        holder_ = !side;
        pthread_mutex_unlock(&mutex_);
        pthread_cond_signal(&passed_);
    }

private:
    pthread_mutex_t mutex_{};
    pthread_cond_t passed_{};
    bool holder_ = false;
};

} // namespace

Cost round_trip_by_signal_word(Stopwatch& stopwatch) {
    stay_on_this_core();
    queue::Queue queue{{.workers = 2}};
    const queue::Member parent{queue, 0};
    const queue::Member child{queue, 1};
    stopwatch.fork([&] {
        wait_for_signal(child);
        child.signal(parent.index(), queue::Reason::notify);
    });
    return stopwatch.time([&] {
        parent.signal(child.index(), queue::Reason::notify);
        wait_for_signal(parent);
    });
}

Cost round_trip_by_sigusr1(Stopwatch& stopwatch) {
    stay_on_this_core();
    sigset_t usr1;
    sigemptyset(&usr1);
    sigaddset(&usr1, SIGUSR1);
    sigprocmask(SIG_BLOCK, &usr1, nullptr);
    const auto answer = [&] {
        siginfo_t sender{};
        if (sigwaitinfo(&usr1, &sender) == SIGUSR1) {
            kill(sender.si_pid, SIGUSR1);
        }
    };
    stopwatch.fork([&, parent = getpid()] {
        kill(parent, SIGUSR1);
        while (true) {
            answer();
        }
    });
    return stopwatch.time(answer);
}

Cost round_trip_by_condition_variable(Stopwatch& stopwatch) {
    stay_on_this_core();
    void* const memory =
        mmap(nullptr, sizeof(Baton), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        os::throw_errno("cannot map memory");
    }
    Baton& baton = *new (memory) Baton;
    stopwatch.fork([&] { baton.await_and_pass(true); });
    return stopwatch.time([&] { baton.await_and_pass(false); });
}

} // namespace notifyd::bench
