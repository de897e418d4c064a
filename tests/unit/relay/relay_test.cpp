#include "daemon/relay/demand.hpp"
#include "daemon/relay/gate.hpp"
#include "daemon/relay/intake.hpp"
#include "daemon/relay/messages.hpp"
#include "protocol/replication/stream.hpp"
#include "tests/unit/broker/fixture.hpp"
#include "tests/unit/catch.hpp"

#include <random>

namespace notifyd::relay {
namespace {

using namespace std::string_literals;
using broker::testing::FakeClient;
using broker::testing::Strings;
using nlohmann::json;

/// Worker 0 with its gate. The test plays the relay, in the slot of worker 1, and the supervisor.
struct Fixture {
    static constexpr unsigned relay_index = 1;

    Fixture() { announce("started"); }
    ~Fixture() { daemon.clients.clear(); }

    void announce(const char* type) {
        gate.on_message({{"type", type}, {"index", relay_index}, {"name", "relay app"}});
    }
    /// Runs the worker, and returns what it asked for.
    std::vector<Ask> settle(std::int64_t later_ms = 0) {
        for (int turn = 0; turn < 2; ++turn) {
            gate.check_eras();
            daemon.settle();
            gate.end_turn(os::coarse_ms() + std::exchange(later_ms, 0));
        }
        return std::exchange(asks, {});
    }
    void grant(const Ask& ask) {
        const std::vector<Answer> list{{ask.channel, ask.ticket, daemon.queue.head()}};
        gate.on_message({{"type", "relay_answers"}, {"from", relay_index}, {"list", list}});
    }
    FakeClient& listener() {
        FakeClient& client = daemon.connect(0, "LISTEN a");
        grant(settle().at(0));
        settle();
        REQUIRE(client.unanswered == 0);
        return client;
    }

    broker::testing::FakeDaemon daemon{{.relays = {{.database = "app"}}}};
    std::vector<Ask> asks;
    Gate gate{*daemon.workers[0], [this](const json& sent) {
                  for (const json& ask : sent["message"]["list"]) {
                      asks.push_back(ask.get<Ask>());
                  }
              }};
};

template <class Message>
std::optional<Message> pop(std::deque<Message>& line) {
    if (line.empty()) {
        return std::nullopt;
    }
    Message first = std::move(line.front());
    line.pop_front();
    return first;
}

/// Two workers, a relay and an upstream for one channel, with every message delayed at random.
struct Model {
    struct Worker {
        Leases leases;
        Leases::Lease* lease = nullptr;
        std::deque<Ask> asks;
        std::deque<Answer> answers;
    };

    void step(unsigned action, unsigned index) {
        Worker& worker = workers.at(index);
        if (action == 0) {
            toggle(worker);
        } else if (action <= 3) {
            if (const auto ask = pop(worker.asks)) {
                demand.take(index, *ask);
            }
        } else if (action <= 6) {
            if (const auto answer = pop(worker.answers)) {
                worker.leases.accept(*answer);
            }
        } else {
            query();
        }
        for (const auto& [to, answers] : demand.take_answers()) {
            std::ranges::copy(answers, std::back_inserter(workers.at(to).answers));
        }
    }
    static void toggle(Worker& worker) {
        if (worker.lease == nullptr) {
            worker.lease = &worker.leases.claim("a");
        } else {
            --std::exchange(worker.lease, nullptr)->claims;
            worker.leases.release("a");
        }
        std::ranges::copy(worker.leases.take_asks(), std::back_inserter(worker.asks));
    }
    void query() {
        if (const auto done = std::exchange(under_way, std::nullopt); done && done->listen) {
            listening_since = queue::Position{++clock};
            demand.grant("a", listening_since);
        } else if (under_way = demand.next_change(); under_way) {
            listening_since = queue::Position::never();
        }
    }

    std::array<Worker, 2> workers;
    Demand demand;
    std::optional<Demand::Change> under_way;
    queue::Position listening_since = queue::Position::never();
    std::uint64_t clock = 0;
};

std::string log_data(const std::string& body) {
    return 'w' + std::string(16, '\0') + "\0\0\0\0\0\0\1\0"s + body;
}

} // namespace

TEST_CASE("listeners of one channel share one ask, and the last to leave gives it up") {
    Fixture worker;
    FakeClient& first = worker.daemon.connect(0, "LISTEN a");
    FakeClient& second = worker.daemon.connect(0, "LISTEN a");
    const std::vector<Ask> asks = worker.settle();
    REQUIRE(asks.size() == 1);
    CHECK(first.unanswered + second.unanswered == 2);

    worker.grant(asks[0]);
    CHECK(worker.settle().empty());
    CHECK(first.unanswered + second.unanswered == 0);
    CHECK(worker.daemon.connect(0, "LISTEN a; UNLISTEN b").unanswered == 0);

    worker.daemon.clients.pop_back();
    first.send("UNLISTEN a");
    CHECK(worker.settle().empty());
    second.session.end();
    CHECK(worker.settle().at(0).ticket == 0);
}

TEST_CASE("a grant that crosses an outage admits nobody") {
    Fixture worker;
    FakeClient& client = worker.daemon.connect(0, "LISTEN a");
    const Ask stale = worker.settle().at(0);
    worker.grant(stale);
    ++era_of(worker.daemon.queue, Fixture::relay_index);
    worker.daemon.settle();
    worker.grant(stale);
    const Ask fresh = worker.settle().at(0);
    CHECK(client.unanswered == 1);

    worker.grant(fresh);
    worker.settle();
    CHECK(client.unanswered == 0);
    CHECK(client.errors.empty());
}

TEST_CASE("listeners are closed with no gap in the queue, if the relay dies or changes its era") {
    Fixture worker;
    FakeClient& client = worker.listener();
    SECTION("death") {
        worker.announce("exited");
    }
    SECTION("era") {
        ++era_of(worker.daemon.queue, Fixture::relay_index);
    }
    worker.settle();
    CHECK(client.errors == Strings{"NF001"});
    CHECK(worker.daemon.connect(0, "LISTEN a").unanswered == 1);
}

TEST_CASE("a wait outlasts a restart of the relay, but not its deadline or its session") {
    Fixture worker;
    worker.announce("exited");
    FakeClient& client = worker.daemon.connect(0, "LISTEN a");
    CHECK(worker.settle().empty());
    worker.announce("started");
    CHECK(worker.settle().at(0).ticket != 0);

    SECTION("deadline") {
        CHECK(worker.settle(Gate::patience_ms).at(0).ticket == 0);
        CHECK(client.errors == Strings{"08006"});
    }
    SECTION("disconnection") {
        worker.daemon.clients.clear();
        CHECK(worker.settle().at(0).ticket == 0);
    }
    CHECK(worker.gate.next_deadline_ms() == INT64_MAX);
}

TEST_CASE("however messages cross, a held grant is true, and an unwanted channel is left") {
    std::mt19937 random{1};
    Model model;
    int held = 0;
    int untrue = 0;
    for (int step = 0; step < 200'000; ++step) {
        const unsigned action = random() % 10;
        model.step(action, random() % 2);
        for (const Model::Worker& worker : model.workers) {
            if (worker.lease != nullptr && worker.lease->answer) {
                ++held;
                untrue += static_cast<int>(worker.lease->answer->since != model.listening_since);
            }
        }
    }
    CHECK(held > 10'000);
    CHECK(untrue == 0);
    for (unsigned step = 0; step < 1000; ++step) {
        model.step(model.workers.at(step % 2).lease != nullptr ? 0 : 1 + step % 9, step % 2);
    }
    CHECK(model.demand.channels() == 0);
    CHECK(model.listening_since == queue::Position::never());
}

TEST_CASE("a prefix depends on the relay if any relayed channel could match it") {
    const Coverage coverage{{.mode = "wal", .channels = Strings{"jobs.*", "orders"}}};
    for (const char* prefix : {"", "jo", "jobs.", "jobs.a", "ord", "orders"}) {
        CHECK(coverage.overlaps(prefix, true));
    }
    for (const char* prefix : {"a", "jobs-", "orders2", "z"}) {
        CHECK_FALSE(coverage.overlaps(prefix, true));
    }
    CHECK_FALSE(coverage.overlaps("ord", false));
}

TEST_CASE("a commit is cut only where it would outgrow the largest append") {
    queue::Queue queue{{.ring_bytes = 4 * queue::page_bytes}};
    queue::Feed feed{queue::Member{queue, 0}, queue::Origin::relay};
    Intake intake{queue, feed, {.database = "app"}};
    intake.set_limits({});
    std::mt19937 random{1};
    for (int count = 0; count < 20'000; ++count) {
        const queue::Position before = queue.head();
        intake.add({1, random() % 500 == 0 ? "b" : "a",
                    std::string(random() % 100, random() % 900 == 0 ? '\xff' : 'x')});
        REQUIRE(feed.flush());
        if (const std::uint64_t appended = queue.head().since(before); appended != 0) {
            CHECK(appended <= queue.max_commit_bytes());
            CHECK(appended > queue.max_commit_bytes() - 200);
        }
    }
    CHECK(queue.total(queue::Counter::appends) > 10);
    CHECK(intake.undeliverable() > 0);
}

TEST_CASE("replication messages are read, and refused if cut short") {
    const std::string message = log_data("M\1"s + std::string(8, '\0') + "notifyd:a\0\0\0\0\3x\0y"s);
    const std::string commit = log_data("C\0"s + std::string(8, '\0') + "\0\0\0\1\0\0\0\2\0\0\0\0\0\0\0\7"s);
    const std::string keepalive = "k\0\0\0\0\0\0\0\x09"s + std::string(8, '\0') + '\1';

    const auto read = std::get<replication::Message>(replication::decode(message));
    CHECK((read.transactional && read.prefix == "notifyd:a" && read.content == "x\0y"s));
    const auto [end, committed_us, sent_us] = std::get<replication::Commit>(replication::decode(commit));
    CHECK(std::tuple{end, committed_us, sent_us} == std::tuple{0x1'0000'0002U, 7, 256});
    const auto [sent_to, wants_reply] = std::get<replication::Keepalive>(replication::decode(keepalive));
    CHECK(std::tuple{sent_to, wants_reply} == std::tuple{9U, true});
    CHECK(std::holds_alternative<replication::Other>(replication::decode(log_data("Irow"))));
    for (const std::string& whole : {message, commit, keepalive}) {
        for (std::size_t size = 0; size < whole.size(); ++size) {
            CHECK_THROWS_AS(replication::decode(whole.substr(0, size)), Error);
        }
    }
    const std::string lsn = "\0\0\0\1\0\0\0\2"s;
    CHECK(replication::encode_status(0x1'0000'0002, 946'684'800'000'005, true) ==
          'r' + lsn + lsn + lsn + "\0\0\0\0\0\0\0\5\1"s);
}

} // namespace notifyd::relay
