#include "clients/bench/cast.hpp"
#include "clients/bench/commands.hpp"
#include "clients/bench/event_loop.hpp"
#include "clients/bench/report.hpp"

#include <fmt/format.h>

#include <cmath>

namespace notifyd::bench {
namespace {

constexpr Nanoseconds longest_wait = from_seconds(0.25);

class Measurement {
public:
    Measurement(const Session& session, Run& run)
        : session_{session}, run_{run}, workload_{run.workload}, cast_{run, session}, progress_{session} {}

    TrafficReport take() {
        TrafficReport report;
        const std::vector<Counter> before = run_.driver.wakeup_counters();
        join(cast_.listeners);
        join(cast_.idle);
        join(cast_.publishers);
        step_in(session_);
        join(cast_.churners);

        const std::clock_t first_tick = std::clock();
        start_ = last_news_ = now();
        publish();
        drain(cast_.listeners, run_.sent * workload_.listeners);
        report.seconds = to_seconds(now() - start_);
        report.client_cpu_seconds = static_cast<double>(std::clock() - first_tick) / CLOCKS_PER_SEC;
        report.sent = run_.sent;
        report.received = run_.received;
        report.churned = run_.churned;
        report.latencies = run_.latencies;
        report.wakeups = run_.driver.wakeup_counters();
        for (std::size_t index = 0; index < std::min(before.size(), report.wakeups.size()); ++index) {
            report.wakeups[index].value -= before[index].value;
        }

        const Nanoseconds late_start = last_news_ = now();
        report.caught_up = run_.sent * (workload_.stuck + workload_.resuming);
        join(cast_.latecomers);
        drain(cast_.latecomers, run_.received + report.caught_up);
        report.catch_up_seconds = to_seconds(now() - late_start);
        progress_.clear();
        return report;
    }

private:
    void join(auto& clients) {
        for (Client& client : clients) {
            loop_.add(client);
        }
    }

    void schedule() {
        const auto publishers = static_cast<double>(cast_.publishers.size());
        for (std::size_t index = 0; index < cast_.publishers.size(); ++index) {
            const std::size_t channel = index / workload_.publishers;
            const double interval_s =
                workload_.pacing == Pacing::rate
                    ? publishers * static_cast<double>(workload_.batch) / workload_.rate
                    : std::min(workload_.sleep_s * std::pow(workload_.sleep_growth, channel),
                               workload_.duration_s);
            // Staggered, or all would fire at the same instant.
            const double first_s = interval_s * static_cast<double>(index) / publishers;
            cast_.publishers[index].schedule(start_ + from_seconds(first_s),
                                             std::max<Nanoseconds>(from_seconds(interval_s), 1));
        }
    }

    /// An acknowledgement says nothing of delivery, so publishers could outrun this process's own reading
    /// until Redis or NATS cut a listener off, or build a backlog that takes longer than the run.
    bool must_wait_for_listeners() const {
        const std::uint64_t owed = run_.sent * workload_.listeners - run_.received;
        if (workload_.pacing == Pacing::ping) {
            return owed + run_.unanswered > 0;
        }
        const std::uint64_t most_bytes = std::min<std::uint64_t>(workload_.listeners * 8, 256) << 20;
        return (workload_.pacing == Pacing::window && owed * (workload_.payload_bytes + 32) > most_bytes) ||
               (workload_.floods_for_a_duration() &&
                owed > run_.received + workload_.publishers * workload_.listeners * workload_.batch);
    }

    std::uint64_t transactions_left() const {
        const std::uint64_t notifications = workload_.count - std::min(workload_.count, run_.sent);
        return workload_.count == 0 ? UINT64_MAX : (notifications + workload_.batch - 1) / workload_.batch;
    }

    void publish() {
        if (workload_.pacing == Pacing::sleep || workload_.pacing == Pacing::rate) {
            schedule();
        }
        const Nanoseconds end = workload_.count > 0 ? INT64_MAX : start_ + from_seconds(workload_.duration_s);
        for (Nanoseconds time = start_; time < end && transactions_left() > 0; time = now()) {
            Nanoseconds wake = std::min(end, time + longest_wait);
            if (!must_wait_for_listeners()) {
                for (Publisher& publisher : cast_.publishers) {
                    if (publisher.next_due() <= time) {
                        publisher.publish(time, transactions_left());
                        loop_.flush(publisher);
                    }
                    wake = std::min(wake, publisher.next_due());
                }
            }
            watch_over(time, run_.sent * workload_.listeners);
            loop_.turn(wake - (workload_.timed ? now() : time));
        }
    }

    void drain(const std::deque<Listener>& listeners, std::uint64_t deliveries) {
        while (run_.received < deliveries || run_.unanswered > 0) {
            watch_over(now(), deliveries);
            loop_.turn(longest_wait);
        }
        for (const Listener& listener : listeners) {
            if (const std::uint64_t sent = run_.sent_to_group[listener.group()];
                listener.received() != sent) {
                throw std::runtime_error{
                    fmt::format("a listener received {} notifications of {}", listener.received(), sent)};
            }
        }
    }

    /// Shows progress, and gives up on a server that owes something and has gone quiet.
    void watch_over(Nanoseconds time, std::uint64_t deliveries) {
        const std::uint64_t news = run_.sent + run_.received - run_.unanswered;
        if (std::exchange(news_, news) != news || (run_.received == deliveries && run_.unanswered == 0)) {
            last_news_ = time;
        }
        if (run_.received > deliveries) {
            throw std::runtime_error{"listeners received more than was sent"};
        }
        if (time - last_news_ > from_seconds(session_.timeout_s)) {
            throw std::runtime_error{
                fmt::format("{} deliveries and {} acknowledgements are missing after {} s",
                            deliveries - run_.received, run_.unanswered, session_.timeout_s)};
        }
        if (progress_.due(time)) {
            progress_.show_traffic(to_seconds(time - start_), run_.sent, run_.received);
        }
    }

    const Session& session_;
    Run& run_;
    const Workload& workload_;
    Cast cast_;
    EventLoop loop_;
    Progress progress_;
    Nanoseconds start_ = 0;
    Nanoseconds last_news_ = 0;
    std::uint64_t news_ = 0;
};

} // namespace

void measure_traffic(const Session& session, const Workload& workload) {
    const std::unique_ptr<Driver> driver = make_driver(session.url);
    Run run{workload, *driver};
    Measurement measurement{session, run};
    print(session, measurement.take());
    step_out(session);
}

} // namespace notifyd::bench
