#include "daemon/worker/run.hpp"

#include "config/json.hpp"
#include "daemon/child/link.hpp"
#include "daemon/child/log.hpp"
#include "daemon/relay/gate.hpp"
#include "daemon/worker/acceptor.hpp"
#include "daemon/worker/idler.hpp"
#include "daemon/worker/reports.hpp"

#include <asio/posix/stream_descriptor.hpp>
#include <list>
#include <nlohmann/json.hpp>

namespace notifyd::worker {
namespace {

using nlohmann::json;

/// How long clients have to take their FATAL at a shutdown.
constexpr std::int64_t farewell_ms = 1000;

/// The event loop. Asio's handlers only note what is ready; the work is done in turn().
class Worker {
public:
    explicit Worker(child::Context& context);
    void run();

private:
    void turn(bool woken);
    void await_doorbell();
    void keep_time();
    void on_message(const json& message);
    void stop();

    // Handlers own connections, whose sessions need the broker, so it outlives the io_context.
    broker::Broker broker_;
    std::optional<relay::Gate> gate_;
    asio::io_context io_{ASIO_CONCURRENCY_HINT_UNSAFE};
    Yielder yielder_;
    Connections connections_{broker_, yielder_};
    std::list<Acceptor> acceptors_;
    asio::posix::stream_descriptor doorbell_;
    asio::steady_timer timer_{io_};
    child::Link link_;
    std::int64_t timer_ms_ = INT64_MAX;
    std::int64_t next_sweep_ms_ = 0;
    std::int64_t stop_ms_ = INT64_MAX;
};

Worker::Worker(child::Context& context)
    : broker_{queue::Member{context.queue, context.index}, context.config,
              [this](unsigned worker, std::uint32_t id, std::uint32_t key) {
                  link_.send({{"type", "forward"},
                              {"to", worker},
                              {"message", {{"type", "cancel"}, {"id", id}, {"key", key}}}});
              }},
      doorbell_{io_, dup(broker_.member().doorbell().fd())},
      link_{io_, std::move(context.link), [this](const json& message) { on_message(message); },
            [this] { stop(); }} {
    if (!context.config.relays.empty()) {
        gate_.emplace(broker_, [this](const json& message) { link_.send(message); });
    }
    for (os::Fd& socket : context.listeners) {
        acceptors_.emplace_back(io_, std::move(socket), connections_);
    }
    await_doorbell();
    link_.send({{"type", "ready"}});
}

void Worker::run() {
    Idler idler{io_, broker_, yielder_};
    for (bool woken = false;;) {
        turn(woken);
        if (stop_ms_ != INT64_MAX && (connections_.empty() || os::coarse_ms() >= stop_ms_)) {
            return;
        }
        keep_time();
        woken = false;
        if (connections_.has_work() || broker_.router().busy()) {
            io_.poll();
        } else {
            woken = idler.wait();
        }
    }
}

void Worker::turn(bool woken) {
    broker_.begin_turn(woken);
    connections_.serve();
    if (gate_) {
        gate_->check_eras();
    }
    broker_.publish();
    connections_.flush();
    broker_.end_turn();
    if (broker_.told_to_stop()) {
        stop();
    }
}

void Worker::await_doorbell() {
    doorbell_.async_wait(asio::posix::stream_descriptor::wait_read,
                         [this](const asio::error_code& cancelled) {
                             if (!cancelled) {
                                 broker_.member().doorbell().silence();
                                 await_doorbell();
                             }
                         });
}

/// One timer serves every deadline, and makes an idle worker beat a few times per worker_timeout.
void Worker::keep_time() {
    const config::Config& config = broker_.config();
    const std::int64_t now_ms = os::coarse_ms();
    connections_.expire();
    if (gate_) {
        gate_->end_turn(now_ms);
    }
    if (now_ms >= next_sweep_ms_) {
        connections_.close_vanished();
        next_sweep_ms_ = now_ms + config.keepalive_timeout.count() / 6;
    }
    const std::int64_t due_ms =
        std::min({now_ms + config.worker_timeout.count() / 4, connections_.next_deadline_ms(), next_sweep_ms_,
                  stop_ms_, gate_ ? gate_->next_deadline_ms() : INT64_MAX});
    if (due_ms >= timer_ms_) {
        return;
    }
    timer_ms_ = due_ms;
    timer_.expires_after(std::chrono::milliseconds{std::max<std::int64_t>(due_ms - now_ms, 1)});
    timer_.async_wait([this](const asio::error_code& cancelled) {
        if (!cancelled) {
            timer_ms_ = INT64_MAX;
        }
    });
}

void Worker::on_message(const json& message) {
    const json& type = message.at("type");
    if (type == "request") {
        link_.reply(message, answer(broker_, message.at("command").get<std::string>(),
                                    message.value("arguments", json::object())));
    } else if (type == "cancel") {
        broker_.cancel(message.at("id"), message.at("key"));
    } else if (type == "settings") {
        broker_.configure(message.at("config").get<config::Config>());
        connections_.load_tls();
        child::apply_log_level(broker_.config());
        next_sweep_ms_ = 0;
    } else if (gate_) {
        gate_->on_message(message);
    }
}

void Worker::stop() {
    if (stop_ms_ == INT64_MAX) {
        stop_ms_ = os::coarse_ms() + farewell_ms;
        acceptors_.clear();
        connections_.terminate_all(
            {sqlstate::admin_shutdown, "terminating connection due to administrator command"});
    }
}

} // namespace

int run(child::Context& context) {
    Worker{context}.run();
    return 0;
}

} // namespace notifyd::worker
