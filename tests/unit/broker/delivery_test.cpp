#include "tests/unit/broker/fixture.hpp"
#include "tests/unit/catch.hpp"

#include <fmt/format.h>
#include <random>

using namespace notifyd;
using namespace notifyd::broker::testing;
using queue::Gauge;

namespace {

std::atomic<std::size_t> allocations;

/// Sends `count` notifications of 1 kB, and returns them as a listener records them.
Strings flood(FakeDaemon& daemon, FakeClient& publisher, std::string_view channel, int count) {
    Strings sent;
    for (int number = 0; number < count; ++number) {
        const std::string payload = fmt::format("{:1000}", number);
        publisher.send(fmt::format("NOTIFY {}, '{}'", channel, payload));
        sent.push_back(fmt::format("{}:{}", channel, payload));
    }
    daemon.settle();
    REQUIRE(publisher.unanswered == 0);
    return sent;
}

} // namespace

#ifndef __SANITIZE_ADDRESS__
[[gnu::noinline]] void* operator new(std::size_t bytes) {
    ++allocations;
    return std::malloc(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept {
    std::free(memory);
}

TEST_CASE_METHOD(FakeDaemon, "publishing and delivering allocate nothing in steady state") {
    using namespace std::string_view_literals;
    FakeClient& listener = connect(0, "LISTEN c");
    FakeClient& publisher = connect(1, "PREPARE s AS SELECT pg_notify($1, $2)");
    Buffer requests;
    for (int count = 0; count < 100; ++count) {
        pg::FrameWriter{requests, 'Q'}.string("NOTIFY c, 'simple'").finish();
        pg::FrameWriter{requests, 'B'}.bytes("\0s\0\0\0\0\2\0\0\0\1c\0\0\0\5bound\0\0"sv).finish();
        pg::FrameWriter{requests, 'E'}.string("").u32(0).finish();
        pg::FrameWriter{requests, 'S'}.finish();
    }
    const auto allocations_in_round = [&] {
        listener.notifications.clear();
        publisher.input = requests.view();
        const std::size_t before = allocations;
        settle();
        return allocations - before;
    };
    REQUIRE(allocations_in_round() > 0);
    allocations_in_round();
    allocations_in_round();
    CHECK(allocations_in_round() == 0);
    CHECK(listener.notifications.size() == 200);
}
#endif

TEST_CASE_METHOD(FakeDaemon, "a round trip brings what another worker has acknowledged") {
    FakeClient& listener = connect(0, "LISTEN c");
    FakeClient& publisher = connect(1);
    publisher.send("NOTIFY c, 'x'");
    turn(*workers[1]);
    REQUIRE(publisher.unanswered == 0);
    run(listener, ";");
    CHECK(listener.notifications_at_ready == 1);
}

TEST_CASE_METHOD(FakeDaemon, "a commit is not acknowledged while the ring has no room for it") {
    FakeClient& listener = connect(0, "LISTEN c");
    FakeClient& publisher = connect(1);
    for (int count = 0; count < 20; ++count) {
        publisher.send(fmt::format("NOTIFY c, '{:30000}'", count));
    }
    while (turn(*workers[1])) {
    }
    CHECK(publisher.unanswered >= 20 - static_cast<int>(queue.total(queue::Counter::commits)));
    CHECK(publisher.unanswered > 0);
    settle();
    CHECK(listener.notifications.size() == 20);
}

TEST_CASE_METHOD(FakeDaemon, "stuck listeners share one spilled copy, which is given back") {
    FakeClient& first = connect(0, "LISTEN c");
    FakeClient& second = connect(0, "LISTEN c");
    FakeClient& publisher = connect(1);
    first.room = 10;
    second.room = 5000;
    const Strings sent = flood(*this, publisher, "c", 3000);
    flood(*this, publisher, "other", 3000);
    CHECK(queue.total(Gauge::spilled_bytes) > 3'000'000);
    CHECK(queue.total(Gauge::spilled_bytes) < 3'300'000);

    first.room = second.room = SIZE_MAX;
    run(first, ";");
    CHECK(first.notifications_at_ready < 100); // The reply did not queue behind the backlog.
    CHECK((first.notifications == sent));
    CHECK((second.notifications == sent));
    CHECK(queue.total(Gauge::spilled_bytes) == 0);
    CHECK(run(publisher, "SELECT pg_notification_queue_usage()") == "0");
}

TEST_CASE_METHOD(FakeDaemon, "one notification held by a transaction costs no disk") {
    FakeClient& listener = connect(0, "LISTEN c; COMMIT; BEGIN");
    FakeClient& publisher = connect(1, "NOTIFY c, 'held'");
    flood(*this, publisher, "other", 3000);
    CHECK(queue.total(queue::Counter::bytes_spilled) == 0);
    CHECK(run(publisher, "SELECT pg_notification_queue_usage() > 0") == "t");
    run(listener, "COMMIT");
    CHECK(listener.notifications == Strings{"c:held"});
}

TEST_CASE("at the limit, the listener owed the most is closed, on whichever worker it is") {
    FakeDaemon daemon{{.max_backlog_bytes = 2'000'000}};
    FakeClient& worst = daemon.connect(0, "LISTEN big");
    FakeClient& other = daemon.connect(1, "LISTEN small");
    FakeClient& publisher = daemon.connect(1);
    worst.room = other.room = 100;
    flood(daemon, publisher, "big", 1500);
    const Strings sent = flood(daemon, publisher, "small", 1000);

    worst.room = other.room = SIZE_MAX;
    daemon.settle();
    CHECK(worst.errors == Strings{"53400"});
    CHECK(worst.received.empty());
    CHECK((other.notifications == sent));
    CHECK(publisher.errors.empty());
}

TEST_CASE_METHOD(FakeDaemon, "a listener that unlistens in the middle of a commit gets the rest of it") {
    FakeClient& listener = connect(0, "LISTEN a; LISTEN b");
    FakeClient& publisher = connect(1);
    listener.room = 5;
    run(publisher, "NOTIFY a, '1'; NOTIFY b, '2'; NOTIFY a, '3'");
    flood(*this, publisher, "a", 1000);
    run(listener, "UNLISTEN *");
    listener.room = SIZE_MAX;
    settle();
    CHECK(listener.notifications == Strings{"a:1", "b:2", "a:3"});
}

TEST_CASE_METHOD(FakeDaemon, "a gap closes the listeners that it concerns, and refuses resumes across it") {
    FakeClient& exact = connect(0, "LISTEN job1");
    FakeClient& prefix = connect(1, "SELECT notifyd_listen_prefix('job')");
    FakeClient& other = connect(0, "LISTEN job2");
    const std::string before = run(other, "SELECT notifyd_position()");
    queue::Batch batch{queue};
    batch.add_gap(queue::RunKind::channel_gap, queue::make_key("app", "job1"), "a test");
    REQUIRE(queue::Writer{workers[0]->member()}.append(batch));
    connect(1, "NOTIFY job1; NOTIFY job2");

    CHECK((exact.errors == Strings{"NF001"} && exact.notifications.empty()));
    CHECK((prefix.errors == Strings{"NF001"} && prefix.notifications.empty()));
    CHECK(other.notifications == Strings{"job2:"});
    CHECK(connect(0, fmt::format("SELECT notifyd_listen('job1', '{}')", before)).errors == Strings{"NF001"});
}

TEST_CASE_METHOD(FakeDaemon, "of all the positions in the ring, only frame boundaries are accepted") {
    FakeClient& client = connect(0, "NOTIFY c, 'one'; NOTIFY c, 'two'");
    int accepted = 0;
    for (queue::Position run_start; run_start <= queue.head().after(1); run_start = run_start.after(1)) {
        for (std::uint32_t offset = 0; offset < 80; ++offset) {
            client.errors.clear();
            run(client, fmt::format("UNLISTEN *; SELECT notifyd_listen('c', '{}')",
                                    queue::Token{queue.header().epoch, run_start, offset}.text()));
            accepted += client.errors.empty() ? 1 : 0;
        }
    }
    CHECK(accepted == 4); // Before the run, after each frame, and the head.
}

TEST_CASE_METHOD(FakeDaemon, "a listener in the middle of a run holds all of the run") {
    FakeClient& first = connect(0, "SET notifyd.positions = on; LISTEN ab");
    FakeClient& publisher = connect(0, "SELECT pg_notify('ab', repeat('1', 20000)); NOTIFY ab, 'second'");
    const std::string middle = first.notifications.at(0).substr(3, queue::Token::text_bytes);
    for (int commit = 0; commit < 2; ++commit) { // A backlog, so that the resume is answered before it.
        run(publisher, "SELECT pg_notify('ab', repeat('x', 35000))");
    }
    FakeClient& resumer = connect(1);
    resumer.room = 0;
    run(resumer,
        fmt::format("SELECT notifyd_listen('ab', '{0}'), notifyd_listen_prefix('a', '{0}')", middle));

    // Its worker is slow to catch up, so the ring is overwritten as far as the pins allow.
    for (int commit = 0; commit < 100; ++commit) {
        publisher.send("SELECT pg_notify('other', repeat('y', 3000))");
        turn(*workers[0]);
    }
    resumer.room = SIZE_MAX;
    settle();
    CHECK(std::ranges::count(resumer.notifications, "ab:second") == 1);
    CHECK(resumer.notifications.size() == 3);
}

TEST_CASE("any mix of slow sockets, transactions, prefixes and resumes gets the exact history") {
    const unsigned seed = GENERATE(range(0U, 40U));
    CAPTURE(seed);
    std::mt19937 random{seed};
    const auto pick = [&](std::size_t count) { return static_cast<std::size_t>(random() % count); };
    const Strings channels{"a", "ab", "abc", "b"};

    FakeDaemon daemon;
    FakeClient& witness = daemon.connect(0, "SET notifyd.positions = on; SELECT notifyd_listen_prefix('')");
    FakeClient& publisher = daemon.connect(1);
    struct Wish {
        std::string name;
        bool prefix;
        std::size_t first; ///< An index into the history.
    };
    std::vector<std::pair<FakeClient*, std::vector<Wish>>> listeners;
    Strings history;

    for (int step = 0; step < 300; ++step) {
        std::string sql;
        for (std::size_t count = 1 + pick(5); count > 0; --count) {
            const std::string& channel = channels[pick(3) == 0 ? pick(4) : step % 4];
            const std::string payload =
                std::to_string(history.size()) + std::string(pick(3) == 0 ? pick(9000) : 0, '.');
            sql += fmt::format("NOTIFY {}, '{}';", channel, payload);
            history.push_back(fmt::format("{}:{}", channel, payload));
        }
        daemon.run(publisher, sql);

        if (step > 10 && pick(15) == 0) {
            auto& [client, wishes] =
                listeners.emplace_back(&daemon.connect(static_cast<unsigned>(pick(2))), 0);
            sql.clear();
            for (std::size_t count = 1 + pick(3); count > 0; --count) {
                const Wish& wish =
                    wishes.emplace_back(Wish{channels[pick(4)], pick(2) == 0, history.size() - pick(10)});
                const std::string& last_seen = witness.notifications.at(wish.first - 1);
                sql += fmt::format("SELECT notifyd_listen{}('{}', '{}');", wish.prefix ? "_prefix" : "",
                                   wish.name,
                                   last_seen.substr(last_seen.find(':') + 1, queue::Token::text_bytes));
            }
            client->room = pick(300);
            daemon.run(*client, sql);
        }
        for (auto& [client, wishes] : listeners) {
            client->room = pick(4) == 0 ? pick(3000) : 0;
            if (pick(20) == 0) {
                client->send(pick(3) == 0 ? "BEGIN" : "COMMIT");
            }
        }
    }

    REQUIRE(daemon.queue.total(queue::Counter::bytes_spilled) > 0);
    for (auto& [client, wishes] : listeners) {
        client->room = SIZE_MAX;
        daemon.run(*client, "COMMIT");
        Strings expected;
        for (std::size_t index = 0; index < history.size(); ++index) {
            if (std::ranges::any_of(wishes, [&](const Wish& wish) {
                    return index >= wish.first &&
                           history[index].starts_with(wish.name + (wish.prefix ? "" : ":"));
                })) {
                expected.push_back(history[index]);
            }
        }
        CHECK(client->errors.empty());
        CHECK((client->notifications == expected));
    }
    CHECK(daemon.queue.total(Gauge::spilled_bytes) == 0);
}

TEST_CASE("settings and subscriptions count towards what a session holds, for as long as they last") {
    FakeDaemon daemon;
    FakeClient& client = daemon.connect(0);
    const std::size_t at_first = client.session.memory_bytes();

    daemon.run(client, "SELECT count(set_config('my.n' || n, repeat('x', 50000), false)) "
                       "FROM generate_series(1, 100) AS n");
    CHECK(client.session.memory_bytes() == at_first + 5'000'000);
    daemon.run(client, "BEGIN; RESET ALL");
    CHECK(client.session.memory_bytes() > 5'000'000);
    daemon.run(client, "COMMIT");
    CHECK(client.session.memory_bytes() == at_first);

    daemon.run(client, "SELECT count(notifyd_listen('c' || n)) FROM generate_series(1, 1000) AS n");
    CHECK(client.session.memory_bytes() > 50'000);
    daemon.run(client, "UNLISTEN *");
    CHECK(client.session.memory_bytes() == at_first);
    CHECK(client.errors.empty());
}
