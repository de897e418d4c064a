#include "libcore/queue/listener_table.hpp"
#include "libcore/queue/token.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/queue/fixture.hpp"

#include <csignal>

using namespace notifyd::queue;
using namespace notifyd::queue::testing;
using Bodies = std::vector<std::string>;

namespace {

/// Slot 0 only writes, so that every decision is about `sleeper`.
struct Pair {
    Pair() {
        queue.reap(0);
        sleeper.doorbells();
        REQUIRE(sleeper.fall_asleep());
    }
    /// From another thread or from another process.
    void commit(std::string_view channel, bool forked) {
        REQUIRE((forked ? in_processes : in_threads)({[&] { return publisher.commit(channel, "x"); }}));
    }
    void check_only_decision(Counter expected) const {
        for (std::size_t row = 0; row <= static_cast<std::size_t>(Counter::already_ahead); ++row) {
            CHECK(queue.since_reset(Counter{row}) == (Counter{row} == expected ? 1 : 0));
        }
    }

    Queue queue{small};
    Process publisher{queue, 0};
    Process sleeper{queue, 1};
};

} // namespace

TEST_CASE_METHOD(Pair, "each row of the advancement table") {
    const bool forked = GENERATE(false, true);
    sleeper.listen("orders");

    SECTION("an interested worker is signalled") {
        commit("orders", forked);
        check_only_decision(Counter::signaled_needed);
        CHECK(sleeper.doorbells() == 1);
        CHECK(sleeper.read() == Bodies{"x"});
    }
    SECTION("an idle worker is moved past channels it does not want, and stays asleep") {
        sleeper.member.set(Gauge::listeners, 7);
        commit("invoices", forked);
        check_only_decision(Counter::avoided_wakeups);
        CHECK(sleeper.reader.position() == queue.head());
        CHECK(sleeper.doorbells() == 0);
        CHECK(queue.total(Counter::listeners_advanced) == 7);
    }
    SECTION("a worker that is reading is left alone, and sees the new head before it sleeps") {
        commit("orders", forked);
        sleeper.doorbells();
        queue.reset_counters();
        sleeper.member.take_signals();
        sleeper.reader.read([&](const Run&) { commit("invoices", forked); }, Position::never);
        check_only_decision(Counter::already_advancing);
        CHECK_FALSE(sleeper.member.slot().signals.has_signal());
        CHECK(sleeper.reader.behind());
    }
    SECTION("an uninterested worker that is behind is signalled, and not moved") {
        commit("orders", forked);
        queue.reset_counters();
        commit("invoices", forked);
        check_only_decision(Counter::signaled_uncertain);
        CHECK(sleeper.reader.position() == Position{});
    }
    SECTION("a worker that has read the append already is left alone") {
        // As if it had read between the writer's store of the head and its decision.
        sleeper.member.slot().position.store(Position{Batch::overhead_bytes("db", "orders") + 1});
        commit("orders", forked);
        check_only_decision(Counter::already_ahead);
        CHECK(sleeper.doorbells() == 0);
    }
}

TEST_CASE_METHOD(Pair, "a prefix wakes a worker for its channels alone") {
    sleeper.listen("job.", true);
    commit("job", false);
    commit("jobs.1", false);
    CHECK(sleeper.doorbells() == 0);
    commit("job.1", false);
    CHECK(sleeper.doorbells() == 1);
}

TEST_CASE_METHOD(Pair, "interest lasts until its last user leaves") {
    sleeper.listen("orders");
    sleeper.listen("orders");
    sleeper.interest.remove(make_key("db", "orders"), false);
    commit("orders", false);
    CHECK(sleeper.read().size() == 1);
    sleeper.interest.remove(make_key("db", "orders"), false);
    commit("orders", false);
    CHECK(sleeper.read().empty());
}

TEST_CASE_METHOD(Pair, "each race on the signal word") {
    const auto elsewhere = GENERATE(&in_threads, &in_processes);
    const auto signal = [&](Reason reason) {
        REQUIRE(elsewhere({[&] {
            publisher.member.signal(1, reason);
            return true;
        }}));
    };

    SECTION("many signals to a sleeper ring once, and all reasons arrive") {
        signal(Reason::notify);
        signal(Reason::room);
        signal(Reason::notify);
        CHECK(sleeper.doorbells() == 1);
        CHECK(queue.total(Counter::signals_coalesced) == 2);
        const Reasons reasons = sleeper.member.take_signals();
        CHECK((reasons.has(Reason::notify) && reasons.has(Reason::room) && !reasons.has(Reason::stop)));
    }
    SECTION("a signal between taking and sleeping rings nothing, and prevents the sleep") {
        sleeper.member.take_signals();
        signal(Reason::notify);
        CHECK(sleeper.doorbells() == 0);
        CHECK_FALSE(sleeper.member.try_sleep());
    }
    SECTION("a sender that dies before the doorbell silences the sleeper until it is reaped") {
        REQUIRE(elsewhere({[&] { return queue.slot(1).signals.raise(Reason::notify); }}));
        signal(Reason::notify);
        CHECK(sleeper.doorbells() == 0);
        queue.reap(0);
        CHECK(sleeper.doorbells() == 1);
    }
}

TEST_CASE_METHOD(Pair, "a writer killed with the lock held leaves nothing visible") {
    sleeper.listen("orders");
    CHECK_FALSE(in_processes({[&] {
        const auto lock = publisher.member.lock();
        std::memset(queue.bytes_at(queue.head()), 0xff, 1000);
        return raise(SIGKILL) == 0;
    }}));
    CHECK(sleeper.read().empty());
    commit("orders", false);
    CHECK(sleeper.read() == Bodies{"x"});
}

TEST_CASE_METHOD(Pair, "a pin holds pages, and raising it tells the writer that waits") {
    sleeper.listen("orders");
    sleeper.pin = Position{};
    const std::string page(page_bytes, 'p');
    for (int count = 0; count < 3; ++count) {
        REQUIRE(publisher.commit("orders", page));
    }
    REQUIRE(sleeper.read().size() == 3);
    sleeper.member.take_signals();
    REQUIRE(publisher.fall_asleep());

    CHECK_FALSE(publisher.commit("orders", page));
    CHECK(sleeper.member.take_signals().has(Reason::catch_up));
    sleeper.reader.raise_pin(Position::never());
    CHECK(publisher.member.take_signals().has(Reason::room));

    REQUIRE(publisher.commit("orders", page));
    CHECK((sleeper.read() == Bodies{page})); // It wraps around the ring's end.
    CHECK_FALSE(sleeper.reader.pin_history(Position{}));
    CHECK(sleeper.reader.pin_history(queue.history_start()));
}

TEST_CASE_METHOD(Pair, "listener slots are reused, and give the oldest pin") {
    ListenerTable table{sleeper.member};
    const auto first = *table.acquire();
    const auto second = *table.acquire();
    CHECK(table.oldest_pin() == Position::never());
    table.pin(first, Position{10});
    table.pin(second, Position{20});
    table.release(first);
    table.rescan();
    CHECK(table.oldest_pin() == Position{20});
    CHECK(table.acquire() == first);
    while (table.acquire()) {
    }
    CHECK(table.size() == small.listeners_per_worker);
}

TEST_CASE("a token survives being text, and other text is not a token") {
    const Token token{0xdeadbeef, Position{0x123456789abc}, 77};
    CHECK(token.text() == "deadbeef0000123456789abc0000004d");
    CHECK(Token::parse(token.text())->position() == token.position());
    CHECK_FALSE(Token::parse(""));
    CHECK_FALSE(Token::parse("deadbeef0000123456789abc0000004g"));
    CHECK_FALSE(Token::parse("deadbeefffffffffffffffff0000004d"));
}

namespace {

/// Three workers each write a sequence, and must read everyone's, sleeping whenever they can.
bool exchange_sequences(bool (*run)(const std::vector<Job>&)) {
    constexpr unsigned workers = 3;
    constexpr std::uint32_t count = 10'000;
    Queue queue{{.ring_bytes = page_bytes, .workers = workers}};
    std::vector<std::unique_ptr<Process>> all;
    std::vector<Job> jobs;
    for (unsigned index = 0; index < workers; ++index) {
        Process& self = *all.emplace_back(std::make_unique<Process>(queue, index));
        self.listen("all");
        jobs.emplace_back([&self, index] {
            std::array<std::uint32_t, workers> next{};
            std::uint32_t sent = 0;
            for (bool healthy = true; healthy;) {
                self.member.take_signals();
                const std::string body =
                    std::to_string(index) + std::to_string(sent) + std::string(sent % 900, ' ');
                const bool wrote = sent < count && self.commit("noise", body) && self.commit("all", body);
                sent += wrote ? 1 : 0;
                self.reader.read(
                    [&](const Run& entry) {
                        if (channel_of(entry.key) == "all") {
                            const std::string text{entry.body};
                            healthy &= std::stoul(text.substr(1)) == next.at(text.front() - '0')++;
                        }
                    },
                    Position::never);
                if (next == std::array{count, count, count}) {
                    self.queue.reap(index);
                    return healthy;
                }
                healthy &= wrote || self.sleep();
            }
            return false;
        });
    }
    return run(jobs) && queue.head().bytes() > 100 * queue.ring_bytes();
}

} // namespace

TEST_CASE("threads on a tiny ring lose no entry and no wake-up", "[threads]") {
    CHECK(exchange_sequences(in_threads));
}

TEST_CASE("processes on a tiny ring lose no entry and no wake-up") {
    CHECK(exchange_sequences(in_processes));
}
