#pragma once

#include "daemon/supervisor/child_process.hpp"
#include "daemon/supervisor/control_server.hpp"

#include <deque>
#include <map>

namespace notifyd::supervisor {

/// All of the children, and the messages to, from and between them. See daemon/child/link.hpp.
class Children {
public:
    /// By index; null for a child that died, or did not answer in time.
    using Answers = std::map<unsigned, nlohmann::json>;
    enum class Group { workers, helpers };

    /// `execute` serves the children's own requests.
    Children(asio::io_context& io, std::vector<Role> roles, const config::Config& config, queue::Queue& queue,
             Execute execute);

    const std::deque<ChildProcess>& all() const { return children_; }
    bool workers_ready() const;
    bool any_running() const;

    void start();
    void tick();
    /// Workers first, so that helpers can pass on their last commits.
    void stop();
    void reap();
    void broadcast(const nlohmann::json& message);

    /// `done` is called once, within a few seconds whatever the children do. One that is down is not asked.
    void ask(Group group, std::string_view command, const nlohmann::json& arguments,
             std::function<void(Answers)> done);

private:
    struct Question {
        Answers answers;
        std::vector<unsigned> awaited;
        std::function<void(Answers)> done;
        Milliseconds waited{0};
    };

    void receive(ChildProcess& sender, nlohmann::json message);
    void introduce(ChildProcess& newcomer);
    void forward(const ChildProcess& sender, const nlohmann::json& to, nlohmann::json message);
    void serve(ChildProcess& sender, const nlohmann::json& request);
    void finish_questions();

    std::deque<ChildProcess> children_;
    Execute execute_;
    std::map<std::uint64_t, Question> questions_;
    std::uint64_t last_question_ = 0;
    bool stopping_ = false;
};

} // namespace notifyd::supervisor
