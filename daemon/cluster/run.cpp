#include "daemon/cluster/run.hpp"

#include "config/json.hpp"
#include "daemon/child/helper_loop.hpp"
#include "daemon/cluster/collector.hpp"
#include "daemon/cluster/uplink.hpp"
#include "libcore/os/clock.hpp"

#include <nlohmann/json.hpp>
#include <poll.h>
#include <spdlog/spdlog.h>

namespace notifyd::cluster {
namespace {

using nlohmann::json;

/// The age of the oldest unsettled byte, to a tenth of a second.
class Lag {
public:
    void note(const Outgoing& outgoing) {
        const std::int64_t now_ms = os::coarse_ms();
        while (!marks_.empty() && marks_.front().end <= outgoing.settled) {
            marks_.pop_front();
        }
        if (!marks_.empty() && now_ms - marks_.back().first_ms < 100) {
            marks_.back().end = outgoing.end;
        } else if (outgoing.end > (marks_.empty() ? outgoing.settled : marks_.back().end)) {
            marks_.push_back({now_ms, outgoing.end});
        }
    }
    double seconds() const {
        return marks_.empty() ? 0 : static_cast<double>(os::coarse_ms() - marks_.front().first_ms) / 1000;
    }

private:
    struct Mark {
        std::int64_t first_ms;
        std::uint64_t end;
    };
    std::deque<Mark> marks_;
};

class Helper : public child::HelperLoop::Task {
public:
    Helper(const queue::Member& member, const State& state, const config::Config& config,
           const config::Cluster& settings)
        : member_{member}, shared_{state.shared()}, outbox_{state},
          collector_{member, state, outbox_, config.max_backlog_bytes}, numbering_{member.queue(), shared_},
          receiver_{member, shared_, numbering_},
          uplink_{settings,   shared_,
                  outbox_,    receiver_,
                  numbering_, [member] { member.queue().signal(member.index(), queue::Reason::notify); }} {}

    bool turn(queue::Reasons reasons) override {
        collector_.collect();
        if (reasons.has(queue::Reason::shed)) {
            collector_.shed(0, outbox_.now().collected);
        }
        const bool busy = uplink_.turn();
        collector_.publish_gauges();
        lag_.note(outbox_.now());
        return busy || collector_.behind();
    }

    json status() override {
        const bool connected = uplink_.connected();
        const std::int64_t peer_period_ns = 3 * Uplink::announce_ms * 1'000'000;
        json status{{"healthy", connected},
                    {"state", connected                   ? "connected"
                              : uplink_.failure().empty() ? "connecting"
                                                          : "disconnected"},
                    {"server", uplink_.server()},
                    {"error", uplink_.failure().empty() ? json{} : json(uplink_.failure())},
                    {"node", numbering_.self().number},
                    {"peers", connected ? receiver_.count_peers(peer_period_ns) : 0},
                    {"lag_seconds", lag_.seconds()},
                    {"outgoing_bytes", outbox_.bytes()},
                    {"incoming_messages", uplink_.incoming_messages()}};
        for (std::size_t event = 0; event < event_names.size(); ++event) {
            status[event_names[event]] = shared_.events.get(Event{event});
        }
        return status;
    }

    void on_message(const json& message) override {
        if (message.at("type") == "settings") {
            collector_.set_limit(message.at("config").get<config::Config>().max_backlog_bytes);
        }
    }

    /// The workers have stopped. Sends what is left, or at least the news that it is lost.
    void flush() {
        collector_.collect();
        if (!drain(Role::longest_flush, std::chrono::seconds{5}) && outbox_.bytes() != 0) {
            outbox_.abandon(outbox_.now().collected,
                            fmt::format("stopping with {} bytes that NATS has not taken", outbox_.bytes()));
            if (uplink_.connected()) {
                drain(std::chrono::seconds{2}, std::chrono::seconds{2});
            }
        }
    }

private:
    bool drain(std::chrono::milliseconds at_most, std::chrono::milliseconds without_progress) {
        const std::int64_t deadline_ms = os::coarse_ms() + at_most.count();
        std::int64_t progress_ms = os::coarse_ms();
        while (outbox_.bytes() != 0 || outbox_.now().lost) {
            if (os::coarse_ms() > std::min(deadline_ms, progress_ms + without_progress.count())) {
                return false;
            }
            const std::uint64_t before = outbox_.bytes();
            member_.beat();
            const bool busy = turn(member_.take_signals());
            if (outbox_.bytes() != before) {
                progress_ms = os::coarse_ms();
            } else if (pollfd bell{member_.doorbell().fd(), POLLIN, 0}; !busy && member_.try_sleep()) {
                ::poll(&bell, 1, 50);
                member_.doorbell().silence();
            }
        }
        return true;
    }

    queue::Member member_;
    Shared& shared_;
    Outbox outbox_;
    Collector collector_;
    Numbering numbering_;
    Receiver receiver_;
    Uplink uplink_;
    Lag lag_;
};

} // namespace

Role::Role(const config::Config& config)
    : state_{std::make_shared<State>(std::min<std::size_t>(config.queue_bytes / 2, 32 << 20),
                                     config.state_directory)},
      node_number_{config.cluster.value_or(config::Cluster{}).node} {}

int Role::file() const {
    return state_->file().fd();
}

void Role::prepare(queue::Queue& queue, unsigned index) const {
    queue.keep_place(index);
    Numbering::start(queue, state_->shared(), node_number_);
}

int Role::run(child::Context& context) const {
    child::HelperLoop loop{context};
    Helper helper{loop.member(), *state_, context.config, context.config.cluster.value_or(config::Cluster{})};
    loop.run(helper);
    helper.flush();
    return EXIT_SUCCESS;
}

} // namespace notifyd::cluster
