#include "daemon/cluster/connection.hpp"

#include "libcore/base/text.hpp"

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

namespace notifyd::cluster {

/// What the helper's thread, the connection's and libnats's share. The last of them frees it.
class Connection::Exchange : public std::enable_shared_from_this<Exchange> {
public:
    struct Outbound {
        std::string question; ///< If empty, this is a message for the stream.
        std::uint64_t serial = 0;
        std::string data;
    };

    explicit Exchange(std::function<void()> wake) : wake_{std::move(wake)} {}

    void run(const config::Cluster& settings, const std::string& url, const Joining& joining) {
        // It outlives the guard: its closing is reported too, and would hide the failure that caused it.
        std::optional<NatsClient> client;
        guard([&] {
            const auto self = shared_from_this();
            NatsClient& nats =
                client.emplace(settings, url, [self](std::string why) { self->fail(std::move(why)); });
            const Joined joined = join_stream(nats, settings, joining);
            const std::string& inbox = joined.inbox;
            report([&](News& news) { news.joined = joined; });
            nats.subscribe(inbox + ".*", [self](const NatsMessage& answer) {
                self->guard([&] { self->on_answer(answer); });
            });
            nats.subscribe(inbox,
                           [self](NatsMessage message) { self->guard([&] { self->on_delivery(message); }); });
            write_until_closed(nats, subject_of(settings), inbox);
        });
    }

    News take() {
        const std::scoped_lock lock{mutex_};
        return std::exchange(news_, {});
    }

    void send(Outbound outbound) {
        {
            const std::scoped_lock lock{mutex_};
            outbound_.push_back(std::move(outbound));
        }
        changed_.notify_one();
    }

    void close() {
        const std::scoped_lock lock{mutex_};
        closed_ = true;
        changed_.notify_one();
    }

private:
    template <class Work>
    void guard(Work work) {
        try {
            work();
        } catch (const NatsFailure& failure) {
            fail(failure.what());
        } catch (const std::exception& failure) {
            fail("JetStream's answer cannot be read: " + printable(failure.what()));
        }
    }

    template <class Change>
    void report(Change change) {
        const std::scoped_lock lock{mutex_};
        if (!closed_) {
            change(news_);
            wake_();
        }
    }

    void fail(std::string why) {
        report([&](News& news) {
            news.failure = std::move(why);
            closed_ = true; // Nothing may follow a delivery that went missing.
        });
        changed_.notify_one();
    }

    void write_until_closed(NatsClient& nats, const std::string& subject, const std::string& inbox) {
        while (true) {
            std::unique_lock lock{mutex_};
            changed_.wait(lock, [&] { return closed_ || !outbound_.empty(); });
            if (closed_) {
                return;
            }
            const std::vector<Outbound> all = std::exchange(outbound_, {});
            lock.unlock();
            for (const Outbound& each : all) {
                if (each.question.empty()) {
                    nats.publish(subject, inbox + '.' + std::to_string(each.serial), each.data);
                } else {
                    nats.publish(each.question, "", "");
                }
            }
        }
    }

    void on_answer(const NatsMessage& answer) {
        const std::string_view subject = answer.subject();
        const Acknowledgement acknowledgement{
            std::stoull(std::string{subject.substr(subject.rfind('.') + 1)}),
            read_acknowledgement(answer.data())};
        report([&](News& news) { news.acknowledgements.push_back(acknowledgement); });
    }

    void on_delivery(NatsMessage& message) {
        const std::optional<Delivery> delivery = read_delivery(message.reply());
        if (!delivery) {
            on_control(message);
        } else if (delivery->serial != ++delivered_) {
            throw NatsFailure{"a delivery went missing on its way"};
        } else {
            report([&](News& news) {
                news.arrivals.push_back({delivery->at, delivery->pending, std::move(message)});
            });
        }
    }

    /// A flow-control question or a heartbeat, which repeats an unanswered question.
    void on_control(const NatsMessage& message) {
        if (message.header("Status") != "100") {
            throw NatsFailure{"the consumer has ended: " + printable(message.header("Description"))};
        }
        if (const std::string_view last = message.header("Nats-Last-Consumer");
            !last.empty() && last != std::to_string(delivered_)) {
            throw NatsFailure{"a delivery went missing on its way"};
        }
        const std::string_view question =
            message.reply().empty() ? message.header("Nats-Consumer-Stalled") : message.reply();
        report([&](News& news) {
            news.heartbeat = true;
            if (!question.empty()) {
                news.arrivals.push_back({.question = std::string{question}});
            }
        });
    }

    std::uint64_t delivered_ = 0; ///< Only the deliveries' thread uses it.

    std::mutex mutex_; ///< For all below.
    std::condition_variable changed_;
    std::function<void()> wake_;
    News news_;
    std::vector<Outbound> outbound_;
    bool closed_ = false;
};

Connection::Connection(const config::Cluster& settings, const std::string& url, Joining joining,
                       std::function<void()> wake)
    : exchange_{std::make_shared<Exchange>(std::move(wake))} {
    std::thread{&Exchange::run, exchange_, settings, url, std::move(joining)}.detach();
}

Connection::~Connection() {
    exchange_->close();
}

Connection::News Connection::take() {
    return exchange_->take();
}

void Connection::publish(std::uint64_t serial, std::string message) {
    exchange_->send({.serial = serial, .data = std::move(message)});
}

void Connection::answer(std::string question) {
    exchange_->send({.question = std::move(question)});
}

} // namespace notifyd::cluster
