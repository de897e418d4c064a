#include "daemon/supervisor/children.hpp"

#include <algorithm>
#include <sys/wait.h>

namespace notifyd::supervisor {
namespace {

using nlohmann::json;

constexpr Milliseconds time_to_answer{2000};

json news_of(const ChildProcess& child, const char* type) {
    return {{"type", type}, {"index", child.index()}, {"name", child.role().name}};
}

} // namespace

Children::Children(asio::io_context& io, std::vector<Role> roles, const config::Config& config,
                   queue::Queue& queue, Execute execute)
    : execute_{std::move(execute)} {
    for (Role& role : roles) {
        children_.emplace_back(
            io, std::move(role), children_.size(), config, queue,
            [this](ChildProcess& sender, json message) { receive(sender, std::move(message)); });
    }
}

bool Children::workers_ready() const {
    return std::ranges::all_of(children_,
                               [](const auto& child) { return child.ready() || !child.role().is_worker(); });
}

bool Children::any_running() const {
    return std::ranges::any_of(children_, &ChildProcess::running);
}

void Children::start() {
    std::ranges::for_each(children_, &ChildProcess::start);
}

void Children::tick() {
    std::ranges::for_each(children_, &ChildProcess::tick);
    for (auto& [id, question] : questions_) {
        question.waited += tick_interval;
    }
    finish_questions();
}

void Children::stop() {
    stopping_ = true;
    bool workers_left = false;
    for (ChildProcess& child : children_) {
        if (child.role().is_worker() || !workers_left) {
            child.stop();
        }
        workers_left |= child.role().is_worker() && child.running();
    }
}

void Children::reap() {
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG)) > 0;) {
        const auto child = std::ranges::find(children_, pid, &ChildProcess::pid);
        if (child == children_.end()) {
            continue; // As the first process of a container, we adopt orphans.
        }
        child->reaped(status);
        broadcast(news_of(*child, "exited"));
        for (auto& [id, question] : questions_) {
            std::erase(question.awaited, child->index());
        }
    }
    finish_questions();
    if (stopping_) {
        stop();
    }
}

void Children::broadcast(const json& message) {
    for (ChildProcess& child : children_) {
        child.send(message);
    }
}

void Children::ask(Group group, std::string_view command, const json& arguments,
                   std::function<void(Answers)> done) {
    const std::uint64_t id = ++last_question_;
    Question& question = questions_[id];
    question.done = std::move(done);
    for (ChildProcess& child : children_) {
        if (child.running() && child.role().is_worker() == (group == Group::workers)) {
            child.send({{"type", "request"}, {"id", id}, {"command", command}, {"arguments", arguments}});
            question.awaited.push_back(child.index());
            question.answers[child.index()] = nullptr;
        }
    }
    finish_questions();
}

void Children::receive(ChildProcess& sender, json message) {
    const json& type = message.at("type");
    if (type == "ready") {
        introduce(sender);
    } else if (type == "forward") {
        forward(sender, message.at("to"), std::move(message.at("message")));
    } else if (type == "request") {
        serve(sender, message);
    } else if (type == "reply") {
        const auto question = questions_.find(message.at("id").get<std::uint64_t>());
        if (question != questions_.end()) {
            question->second.answers[sender.index()] = std::move(message.at("result"));
            std::erase(question->second.awaited, sender.index());
            finish_questions();
        }
    }
}

void Children::introduce(ChildProcess& newcomer) {
    for (ChildProcess& other : children_) {
        if (other.ready() && &other != &newcomer) {
            newcomer.send(news_of(other, "started"));
            other.send(news_of(newcomer, "started"));
        }
    }
}

void Children::forward(const ChildProcess& sender, const json& to, json message) {
    message["from"] = sender.index();
    for (ChildProcess& child : children_) {
        if (to == "workers" ? child.role().is_worker() : to == child.index() || to == child.role().name) {
            child.send(message);
        }
    }
}

void Children::serve(ChildProcess& sender, const json& request) {
    execute_(request.at("command").get<std::string>(), request.value("arguments", json::object()),
             [&sender, pid = sender.pid(), id = request.at("id")](control::Outcome outcome) {
                 if (sender.pid() == pid) {
                     const json* result = std::get_if<json>(&outcome);
                     sender.send(
                         {{"type", "reply"}, {"id", id}, {"result", result != nullptr ? *result : json{}}});
                 }
             });
}

void Children::finish_questions() {
    const auto over = [](const auto& entry) {
        return entry.second.awaited.empty() || entry.second.waited > time_to_answer;
    };
    // Searched afresh each time, since `done` may ask another.
    for (auto found = std::ranges::find_if(questions_, over); found != questions_.end();
         found = std::ranges::find_if(questions_, over)) {
        Question question = std::move(found->second);
        questions_.erase(found);
        question.done(std::move(question.answers));
    }
}

} // namespace notifyd::supervisor
