#include "daemon/child/helper_loop.hpp"

#include "config/json.hpp"
#include "daemon/child/log.hpp"

#include <nlohmann/json.hpp>

namespace notifyd::child {

HelperLoop::HelperLoop(Context& context)
    : member_{context.queue, context.index}, doorbell_{io_, dup(member_.doorbell().fd())},
      link_{io_, std::move(context.link), [this](const nlohmann::json& message) { receive(message); },
            [this] { stopping_ = true; }} {}

void HelperLoop::run(Task& task) {
    task_ = &task;
    await_doorbell();
    tick();
    link_.send({{"type", "ready"}});
    while (!stopping_) {
        member_.beat();
        const queue::Reasons reasons = member_.take_signals();
        const bool busy = task.turn(reasons);
        if (reasons.has(queue::Reason::stop)) {
            return;
        }
        if (!busy && member_.try_sleep()) {
            io_.run_one();
        }
        io_.poll();
    }
}

void HelperLoop::await_doorbell() {
    doorbell_.async_wait(asio::posix::stream_descriptor::wait_read, [this](std::error_code cancelled) {
        if (!cancelled) {
            member_.doorbell().silence();
            await_doorbell();
        }
    });
}

void HelperLoop::tick() {
    timer_.expires_after(std::chrono::milliseconds{100});
    timer_.async_wait([this](std::error_code cancelled) {
        if (!cancelled) {
            tick();
        }
    });
}

void HelperLoop::receive(const nlohmann::json& message) {
    const nlohmann::json& type = message.at("type");
    if (type == "request") {
        link_.reply(message, task_->status());
        return;
    }
    if (type == "settings") {
        apply_log_level(message.at("config").get<config::Config>());
    }
    task_->on_message(message);
}

} // namespace notifyd::child
