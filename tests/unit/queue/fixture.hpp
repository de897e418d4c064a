#pragma once

#include "libcore/queue/interest.hpp"
#include "libcore/queue/reader.hpp"
#include "libcore/queue/writer.hpp"

#include <functional>
#include <poll.h>
#include <sys/wait.h>
#include <thread>

namespace notifyd::queue::testing {

inline constexpr Options small{.ring_bytes = 4 * page_bytes, .workers = 2};

/// A worker with no listeners or sockets. A body is any bytes, since the queue does not look inside.
struct Process {
    Process(Queue& shared, unsigned index) : queue{shared}, member{shared, index} {}

    void listen(std::string_view channel, bool prefix = false) {
        interest.add(make_key("db", channel), prefix);
    }
    bool commit(std::string_view channel, std::string_view body) {
        Batch batch{queue};
        body.copy(batch.add("db", channel, body.size()), body.size());
        batch.end_commit();
        return writer.append(batch);
    }
    std::vector<std::string> read() {
        std::vector<std::string> bodies;
        reader.read([&](const Run& run) { bodies.emplace_back(run.body); }, [&] { return pin; });
        return bodies;
    }
    bool fall_asleep() {
        member.take_signals();
        return member.try_sleep();
    }
    /// Sleeps as a worker does. Returns false if nothing woke it, which would be a lost wake-up.
    bool sleep() {
        if (reader.behind() || !member.try_sleep()) {
            return true;
        }
        pollfd bell{member.doorbell().fd(), POLLIN, 0};
        return poll(&bell, 1, 30'000) == 1 && doorbells() != 0;
    }
    std::uint64_t doorbells() const { return member.doorbell().silence(); }

    Queue& queue;
    Member member;
    Reader reader{member};
    Writer writer{member};
    Interest interest{member};
    Position pin = Position::never();
};

using Job = std::function<bool()>;

/// Each runs the jobs at once, and returns whether all succeeded.
inline bool in_threads(const std::vector<Job>& jobs) {
    std::atomic<bool> all{true};
    {
        std::vector<std::jthread> threads;
        threads.reserve(jobs.size());
        for (const Job& job : jobs) {
            threads.emplace_back([&] { job() || all.exchange(false); });
        }
    }
    return all;
}

inline bool in_processes(const std::vector<Job>& jobs) {
    std::vector<pid_t> children;
    for (const Job& job : jobs) {
        if (children.emplace_back(fork()) == 0) {
            _exit(job() ? 0 : 1);
        }
    }
    bool all = true;
    for (const pid_t child : children) {
        int status = -1;
        all &= waitpid(child, &status, 0) == child && status == 0;
    }
    return all;
}

} // namespace notifyd::queue::testing
