#include "clients/bench/event_loop.hpp"

#include <sys/epoll.h>
#include <sys/prctl.h>

namespace notifyd::bench {

EventLoop::EventLoop() : epoll_{epoll_create1(0)} {
    if (!epoll_) {
        os::throw_errno("epoll_create1");
    }
    prctl(PR_SET_TIMERSLACK, 1); // The default 50 us would count as the server's latency.
}

void EventLoop::add(Client& client) {
    watch(EPOLL_CTL_ADD, client);
    flush(client);
}

void EventLoop::flush(Client& client) {
    client.link().flush();
    if (client.awaits_room == client.link().flushed()) {
        client.awaits_room = !client.awaits_room;
        watch(EPOLL_CTL_MOD, client);
    }
}

void EventLoop::watch(int operation, Client& client) {
    epoll_event event{.events = client.awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN, .data = {.ptr = &client}};
    if (epoll_ctl(epoll_.get(), operation, client.link().socket(), &event) != 0) {
        os::throw_errno("epoll_ctl");
    }
}

void EventLoop::turn(Nanoseconds timeout) {
    std::array<epoll_event, 1024> events;
    timeout = std::max<Nanoseconds>(timeout, 0);
    const timespec limit{.tv_sec = timeout / 1'000'000'000, .tv_nsec = timeout % 1'000'000'000};
    const int ready = epoll_pwait2(epoll_.get(), events.data(), events.size(), &limit, nullptr);
    if (ready < 0 && errno != EINTR) {
        os::throw_errno("epoll_pwait2");
    }
    for (const epoll_event& event : std::span{events}.first(static_cast<std::size_t>(std::max(ready, 0)))) {
        Client& client = *static_cast<Client*>(event.data.ptr);
        if (event.events != EPOLLOUT) {
            client.link().receive([&](std::string_view input) { return client.consume(input); });
        }
        flush(client);
    }
}

} // namespace notifyd::bench
