#include "daemon/metrics/run.hpp"

#include "config/json.hpp"
#include "daemon/child/link.hpp"
#include "daemon/child/log.hpp"
#include "daemon/metrics/exposition.hpp"
#include "daemon/metrics/http.hpp"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <future>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace notifyd::metrics {
namespace {

using nlohmann::json;

/// The main thread talks to the supervisor, on behalf of the threads that serve HTTP.
class Helper {
public:
    explicit Helper(os::Fd link)
        : link_{io_, std::move(link), [this](json message) { receive(std::move(message)); }, leave} {}

    void run() {
        link_.send({{"type", "ready"}});
        beat();
        io_.run();
    }

    Page metrics(const queue::Queue& queue) {
        return {200, "text/plain; version=0.0.4; charset=utf-8", expose(queue, ask("status"), ask("queue"))};
    }

    /// For load balancers, so it is about serving clients: a relay that is down does not fail it.
    Page health() {
        const bool serving = ask("stats").at("workers_running") != 0;
        return {serving ? 200 : 503, "text/plain", serving ? "ok\n" : "no worker is running\n"};
    }

private:
    /// There is nothing to save, and a stalled HTTP client must not delay the daemon's stop.
    static void leave() { ::_exit(EXIT_SUCCESS); }

    /// From any other thread.
    json ask(const char* command) {
        const auto promise = std::make_shared<std::promise<json>>();
        std::future<json> answer = promise->get_future();
        asio::post(io_, [this, command, promise] {
            pending_[++last_id_] = promise;
            link_.send({{"type", "request"}, {"id", last_id_}, {"command", command}});
        });
        if (answer.wait_for(std::chrono::seconds{5}) != std::future_status::ready) {
            throw std::runtime_error{"the supervisor does not answer"};
        }
        return answer.get();
    }

    void receive(json message) {
        const json& type = message.at("type");
        if (type == "reply") {
            pending_.extract(message.at("id").get<std::uint64_t>()).mapped()->set_value(message.at("result"));
        } else if (type == "request") {
            link_.reply(message, json::object());
        } else if (type == "settings") {
            child::apply_log_level(message.at("config").get<config::Config>());
        } else if (type == "stop") {
            leave();
        }
    }

    void beat() {
        link_.send({{"type", "beat"}});
        timer_.expires_after(std::chrono::milliseconds{500});
        timer_.async_wait([this](std::error_code) { beat(); });
    }

    asio::io_context io_;
    asio::steady_timer timer_{io_};
    child::Link link_;
    std::map<std::uint64_t, std::shared_ptr<std::promise<json>>> pending_;
    std::uint64_t last_id_ = 0;
};

} // namespace

int run(child::Context& context) {
    static Helper helper{std::move(context.link)}; // Never destroyed: other threads use it to the end.
    for (os::Fd& listener : context.listeners) {
        serve_http(std::move(listener),
                   {{"/metrics", [&queue = context.queue] { return helper.metrics(queue); }},
                    {"/healthz", [] { return helper.health(); }}});
    }
    helper.run();
    return EXIT_SUCCESS;
}

} // namespace notifyd::metrics
