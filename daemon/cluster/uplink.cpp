#include "daemon/cluster/uplink.hpp"

#include "libcore/base/random.hpp"
#include "libcore/base/text.hpp"
#include "libcore/os/clock.hpp"
#include "libcore/os/crash_point.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::cluster {
namespace {

constexpr std::int64_t silence_ms = 3000; ///< Six heartbeats.

} // namespace

Uplink::Uplink(config::Cluster settings, Shared& shared, Outbox& outbox, Receiver& receiver,
               const Numbering& numbering, std::function<void()> wake)
    : settings_{std::move(settings)}, shared_{shared}, outbox_{outbox}, receiver_{receiver},
      numbering_{numbering}, wake_{std::move(wake)},
      server_{random_value<std::size_t>() % settings_.nats.size()} {}

bool Uplink::turn() {
    now_ms_ = os::coarse_ms();
    if (!current_ && now_ms_ >= retry_ms_) {
        connect();
    }
    try {
        if (current_) {
            hear(*current_);
        }
        if (connected()) {
            send(*current_);
            receive(*current_);
            check_silence(*current_);
        }
    } catch (const NatsFailure& failure) {
        disconnect(failure.what());
    } catch (const std::system_error& failure) {
        outbox_.abandon(outbox_.now().collected, failure.what());
    }
    uncommitted_ = uncommitted_ && !receiver_.commit();
    return !uncommitted_ && connected() && (!current_->arrivals.empty() || receiver_.wishes_to_announce());
}

void Uplink::connect() {
    server_ = (server_ + 1) % settings_.nats.size();
    Joining joining{Sender::greeting(outbox_, numbering_.self()), receiver_.cursor(),
                    shared_.started_monotonic_ns};
    current_ = std::make_unique<Attempt>(
        std::make_unique<Connection>(settings_, settings_.nats[server_], std::move(joining), wake_));
}

void Uplink::begin(Attempt& attempt, const Joined& joined) {
    if (joined.start) {
        receiver_.start_after(*joined.start, joined.missed_some);
        uncommitted_ = true;
    }
    attempt.sender.emplace(outbox_, joined.max_message_bytes);
    attempt.joined_ms = attempt.sent_ms = attempt.heard_ms = attempt.delivered_ms = now_ms_;
    shared_.events.add(Event::connects);
    failure_.clear();
    spdlog::info("connected to NATS at {} as node {}", server(), numbering_.self().number);
}

void Uplink::hear(Attempt& attempt) {
    Connection::News news = attempt.connection->take();
    if (news.joined) {
        begin(attempt, *news.joined);
    }
    for (const auto [serial, sequence] : news.acknowledgements) {
        os::crash_point("cluster-acknowledged");
        if (!attempt.sender || !attempt.sender->acknowledge(serial, sequence)) {
            throw NatsFailure{"a message was not stored"};
        }
        attempt.answered_ms = now_ms_;
    }
    for (Connection::Arrival& arrival : news.arrivals) {
        attempt.pending = arrival.message ? arrival.pending : attempt.pending;
        attempt.arrivals.push_back(std::move(arrival));
    }
    attempt.heard_ms = news.heartbeat || !news.arrivals.empty() ? now_ms_ : attempt.heard_ms;
    attempt.delivered_ms = !attempt.arrivals.empty() ? now_ms_ : attempt.delivered_ms;
    if (!news.failure.empty()) {
        throw NatsFailure{news.failure};
    }
}

void Uplink::check_silence(Attempt& attempt) const {
    if (attempt.sender && attempt.sender->awaits_answer() && now_ms_ - attempt.answered_ms > silence_ms) {
        throw NatsFailure{"a message was not acknowledged in time"};
    }
    // Our own announcements must come back, or the consumer is on a replica that has been left behind.
    if (now_ms_ - attempt.heard_ms > silence_ms ||
        now_ms_ - attempt.delivered_ms > announce_ms + 2 * silence_ms) {
        throw NatsFailure{"the consumer has gone silent"};
    }
}

void Uplink::send(Attempt& attempt) {
    attempt.announce |= receiver_.take_wish_to_announce() || now_ms_ - attempt.sent_ms > announce_ms;
    if (!attempt.sender) {
        return;
    }
    if (!attempt.sender->awaits_answer()) {
        attempt.answered_ms = now_ms_;
    }
    while (auto message = attempt.sender->next(numbering_.self(), attempt.announce)) {
        attempt.connection->publish(message->serial, std::move(message->bytes));
        attempt.announce = false;
        attempt.sent_ms = now_ms_;
        shared_.events.add(Event::messages_sent);
    }
}

void Uplink::receive(Attempt& attempt) {
    for (; !attempt.arrivals.empty(); attempt.arrivals.pop_front()) {
        Connection::Arrival& arrival = attempt.arrivals.front();
        uncommitted_ = true;
        if (!arrival.message) {
            attempt.connection->answer(std::move(arrival.question));
        } else if (!receiver_.take(arrival.at, arrival.message->data())) {
            return;
        }
    }
}

void Uplink::disconnect(std::string why) {
    if (connected() && now_ms_ - current_->joined_ms > silence_ms) {
        delay_.reset();
    }
    if (connected() || now_ms_ - 10'000 > logged_ms_) {
        logged_ms_ = now_ms_;
        spdlog::warn("no link to NATS at {}: {}", server(), why);
    }
    failure_ = std::move(why);
    current_.reset();
    // The delay is for a round of all the servers.
    retry_ms_ = now_ms_ + delay_.next().count() / std::ssize(settings_.nats);
}

std::string Uplink::server() const {
    const std::string& url = settings_.nats[server_];
    return printable(url.substr(url.find_last_of("@/") + 1));
}

std::uint64_t Uplink::incoming_messages() const {
    return current_ ? current_->pending + current_->arrivals.size() : 0;
}

} // namespace notifyd::cluster
