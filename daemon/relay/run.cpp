#include "daemon/relay/run.hpp"

#include "config/json.hpp"
#include "daemon/child/helper_loop.hpp"
#include "daemon/child/retry_delay.hpp"
#include "daemon/relay/messages.hpp"
#include "daemon/relay/source.hpp"
#include "libcore/base/text.hpp"
#include "libcore/os/clock.hpp"

#include <future>
#include <spdlog/spdlog.h>
#include <thread>

namespace notifyd::relay {
namespace {

using nlohmann::json;

/// A connection that fails sooner than this does not count as a success, for the back-off.
constexpr std::int64_t settled_ms = 1000;
constexpr int pings_per_timeout = 4;

/// Keeps one upstream connection going, and answers the workers' asks as it comes to feed them.
class Relay final : public child::HelperLoop::Task {
public:
    Relay(child::HelperLoop& loop, const config::Config& config, const config::Relay& settings);

    bool turn(queue::Reasons reasons) override;
    json status() override;
    void on_message(const json& message) override;

private:
    void connect();
    void converse();
    void ping(std::int64_t now_ms);
    void lose(const std::string& cause);
    void start_era(bool with_gap);
    void publish();

    child::HelperLoop& loop_;
    const queue::Queue& queue_;
    const config::Relay& settings_;
    Coverage coverage_{settings_};
    queue::Feed feed_;
    Intake intake_{queue_, feed_, settings_};
    Demand demand_;
    std::vector<std::string> begun_;

    std::future<Owned<PGconn>> dialing_;
    std::optional<Connection> connection_;
    std::unique_ptr<Source> source_;
    child::RetryDelay retry_delay_;
    std::int64_t next_attempt_ms_ = 0;
    std::int64_t pinged_ms_ = 0;
    int unanswered_pings_ = 0;
    std::optional<std::int64_t> running_since_ms_;
    std::int64_t unstalled_ms_ = 0;
    std::uint64_t outages_ = 0;
    std::string error_;
};

Relay::Relay(child::HelperLoop& loop, const config::Config& config, const config::Relay& settings)
    : loop_{loop}, queue_{loop.member().queue()}, settings_{settings},
      feed_{loop.member(), queue::Origin::relay} {
    intake_.set_limits(config);
    const bool has_predecessor = era_of(queue_, loop_.member().index()).load() != 0;
    start_era(has_predecessor);
}

bool Relay::turn(queue::Reasons reasons) {
    if (reasons.has(queue::Reason::room)) {
        feed_.flush();
        publish();
    }
    try {
        if (!source_) {
            connect();
        }
        if (source_) {
            converse();
        }
    } catch (const Lost& lost) {
        lose(lost.what());
    } catch (const Error& malformed) {
        lose(malformed.message);
    }
    publish();
    return false;
}

void Relay::connect() {
    if (dialing_.valid() && dialing_.wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
        connection_.emplace(loop_.io(), dialing_.get());
        intake_.set_encoding(connection_->encoding());
        const Source::Context context{settings_, coverage_, *connection_, intake_, demand_, begun_};
        source_ = settings_.mode == "wal" ? make_wal_source(context) : make_listen_source(context);
    } else if (!dialing_.valid() && os::coarse_ms() >= next_attempt_ms_) {
        std::packaged_task attempt{[settings = settings_] { return dial(settings); }};
        dialing_ = attempt.get_future();
        // Detached, so that a silent host does not hold up the daemon's stop. The queue outlives it.
        std::thread{[attempt = std::move(attempt), &doorbell = loop_.member().doorbell()]() mutable {
            attempt();
            doorbell.ring();
        }}.detach();
    }
}

/// While the ring is full nothing is read, so the backlog stays with PostgreSQL.
void Relay::converse() {
    const std::int64_t now_ms = os::coarse_ms();
    if (now_ms - pinged_ms_ >= settings_.timeout.count() / pings_per_timeout) {
        ping(now_ms);
    }
    if (!feed_.stalled()) {
        unstalled_ms_ = now_ms;
        connection_->read();
        source_->step();
    }
    publish();
    std::this_thread::sleep_for(source_->rest_time());
    connection_->wait(!feed_.stalled());
    if (!running_since_ms_ && source_->running()) {
        running_since_ms_ = now_ms;
        error_.clear();
        spdlog::info("relaying from PostgreSQL in {} mode", settings_.mode);
    }
}

/// Silence is counted in pings, so that a daemon that was frozen does not blame its upstream.
void Relay::ping(std::int64_t now_ms) {
    const bool excused = connection_->heard_ms() >= pinged_ms_ || source_->patient() || feed_.stalled();
    unanswered_pings_ = excused ? 0 : unanswered_pings_ + 1;
    if (unanswered_pings_ == pings_per_timeout) {
        throw Lost{fmt::format("PostgreSQL has not answered for {} ms (the relay's timeout)",
                               settings_.timeout.count())};
    }
    pinged_ms_ = now_ms;
    source_->ping();
}

void Relay::lose(const std::string& cause) {
    const bool was_running = source_ && source_->running();
    if (running_since_ms_ && os::coarse_ms() - *running_since_ms_ >= settled_ms) {
        retry_delay_.reset();
    }
    next_attempt_ms_ = os::coarse_ms() + retry_delay_.next().count();
    running_since_ms_.reset();
    source_.reset();
    connection_.reset();
    if (std::string error = printable(cause); error != error_) {
        spdlog::error("{}: {}", was_running ? "lost PostgreSQL" : "cannot relay", error);
        error_ = std::move(error);
    }
    // As on a direct connection, listeners get what did arrive before they are closed.
    intake_.end_commit();
    if (was_running) {
        ++outages_;
        feed_.flush();
        start_era(true);
    }
}

/// The era changes first: a worker that has seen the gap must not trust an older grant.
void Relay::start_era(bool with_gap) {
    ++era_of(queue_, loop_.member().index());
    demand_ = {};
    begun_.clear();
    if (!coverage_.on_demand()) {
        demand_.expect(all_channels);
    }
    if (with_gap) {
        for (const auto& [name, prefix] : coverage_.parts()) {
            feed_.add_gap(prefix ? queue::RunKind::prefix_gap : queue::RunKind::channel_gap,
                          queue::make_key(settings_.database, name), outage_reason);
        }
        loop_.link().send(forward("workers", "relay_outage"));
    }
}

/// Grants wait until all before them is in the queue, so that no older gap closes a new listener.
void Relay::publish() {
    if (!feed_.stalled() && !begun_.empty()) {
        // An empty run, which matches no listener. It moves the head past every position that was
        // taken before now, even in an idle queue.
        feed_.add_gap(queue::RunKind::notifications, "", "");
    }
    if (!feed_.stalled() && feed_.flush()) {
        for (const std::string& channel : std::exchange(begun_, {})) {
            demand_.grant(channel, queue_.head());
        }
    }
    for (const auto& [worker, answers] : demand_.take_answers()) {
        loop_.link().send(forward(worker, "relay_answers", answers));
    }
}

json Relay::status() {
    const bool running = running_since_ms_.has_value();
    const std::int64_t stalled_us = feed_.stalled() ? (os::coarse_ms() - unstalled_ms_) * 1000 : 0;
    json detail{{"healthy", running},
                {"state", running                         ? "relaying"
                          : source_ && source_->patient() ? "waiting for transactions to end"
                          : error_.empty()                ? "connecting"
                                                          : "down"},
                {"mode", settings_.mode},
                {"error", error_.empty() ? json{} : json(error_)},
                {"lag_seconds",
                 running ? json(static_cast<double>(std::max(source_->lag_us(), stalled_us)) / 1e6) : json{}},
                {"notifications_total", intake_.notifications()},
                {"undeliverable_total", intake_.undeliverable()},
                {"outages_total", outages_}};
    if (settings_.mode == "listen") {
        detail["channels"] = coverage_.on_demand() ? demand_.channels() : coverage_.parts().size();
    }
    return detail;
}

void Relay::on_message(const json& message) {
    const json& type = message.at("type");
    if (type == "relay_asks") {
        for (const json& ask : message.at("list")) {
            demand_.take(message.at("from"), ask.get<Ask>());
        }
    } else if (type == "exited") {
        demand_.forget_worker(message.at("index"));
    } else if (type == "settings") {
        intake_.set_limits(message.at("config").get<config::Config>());
    }
}

} // namespace

int run(child::Context& context, const config::Relay& settings) {
    child::HelperLoop loop{context};
    Relay relay{loop, context.config, settings};
    loop.run(relay);
    return 0;
}

} // namespace notifyd::relay
