#include "daemon/child/link.hpp"
#include "daemon/supervisor/health.hpp"
#include "daemon/supervisor/merge.hpp"
#include "protocol/control/message.hpp"
#include "tests/unit/catch.hpp"

#include <asio/io_context.hpp>
#include <random>
#include <sys/socket.h>

using namespace notifyd;
using namespace notifyd::supervisor;
using namespace std::chrono_literals;
using nlohmann::json;

namespace {

json listened(const char* database, const char* channel, unsigned listeners, bool prefix = false) {
    return {{"database", database},   {"channel", channel},         {"prefix", prefix},
            {"listeners", listeners}, {"notifications", listeners}, {"backlog_bytes", 10U}};
}

json unheard(const char* database, const char* channel, unsigned seconds_ago) {
    return {{"database", database}, {"channel", channel}, {"count", 1U}, {"seconds_ago", seconds_ago}};
}

json share(const std::vector<json>& channels, const std::vector<json>& missed) {
    return {{"channels", channels}, {"unheard", missed}};
}

std::array<os::Fd, 2> socket_pair() {
    std::array<int, 2> pair{};
    REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM, 0, pair.data()) == 0);
    return {os::Fd{pair[0]}, os::Fd{pair[1]}};
}

} // namespace

TEST_CASE("a bad request gets a code, and its id back if it had one") {
    const auto [line, code] = GENERATE(table<std::string, std::string>({
        {"stats", "bad_json"},
        {"[]", "bad_json"},
        {"{\"command\":\"\xff\"}", "bad_json"},
        {"{\"command\":\"help\",\"x\":" + std::string(20'000, '[') + std::string(20'000, ']') + "}",
         "bad_json"},
        {std::string(control::max_line_bytes + 1, ' '), "line_too_long"},
        {R"({"id":7})", "bad_request"},
        {R"({"id":7,"command":1})", "bad_request"},
        {R"({"id":7,"command":"drop"})", "unknown_command"},
        {R"({"id":7,"command":"terminate"})", "bad_argument"},
        {R"({"id":7,"command":"terminate","pid":"1"})", "bad_argument"},
        {R"({"id":7,"command":"clients","limit":-1})", "bad_argument"},
        {R"({"id":7,"command":"clients","usr":"a"})", "bad_argument"},
    }));
    const control::Request request = control::decode_request(line);
    REQUIRE(request.failure);
    const json reply = json::parse(control::encode_reply(request.id, *request.failure));
    CHECK(reply["ok"] == false);
    CHECK(reply["error"]["code"] == code);
    CHECK(reply.contains("id") == line.starts_with(R"({"id")"));
}

TEST_CASE("a damaged request is either refused or still a command of the table") {
    std::mt19937 random{1};
    const std::string good = R"({"command":"clients","id":[1e9,{"a":null}],"limit":5,"user":"\u00e9"})";
    REQUIRE(control::decode_request(good).arguments == json{{"limit", 5}, {"user", "é"}});
    for (int round = 0; round < 5000; ++round) {
        std::string line = good;
        line[random() % line.size()] = static_cast<char>(random());
        const control::Request request = control::decode_request(line);
        REQUIRE((request.failure || request.command == "clients"));
    }
}

TEST_CASE("clients are merged with those owed the most first, and a cut is reported") {
    const auto client = [](int pid, unsigned owed) { return json{{"pid", pid}, {"owed_bytes", owed}}; };
    const std::vector<json> shares{{{"total", 5U}, {"clients", {client(4, 9), client(2, 0)}}},
                                   {{"total", 2U}, {"clients", {client(3, 70), client(1, 0)}}}};
    CHECK(merge_clients(shares, 3) ==
          json{{"total", 7}, {"truncated", true}, {"clients", {client(3, 70), client(4, 9), client(1, 0)}}});
    CHECK(merge_clients(shares, 7)["truncated"] == false);
}

TEST_CASE("channels are summed over workers, and an unheard one names its near miss") {
    const std::vector<json> shares{
        share(
            {listened("app", "orders", 2), listened("app", "orders", 1, true), listened("aaa", "Orders", 1)},
            {unheard("app", "Orders", 9), unheard("app", "nobody", 5)}),
        share({listened("app", "orders", 3)}, {unheard("app", "Orders", 1), unheard("other", "orders", 7)})};
    const json all = merge_channels(shares, json::object(), 100);
    CHECK(all["total"] == 3);
    CHECK(all["channels"][0]["listeners"] == 5);
    CHECK(all["channels"][0]["notifications"] == 3);
    CHECK(all["channels"][0]["backlog_bytes"] == 20);
    CHECK(all["unheard"][0]["count"] == 2);
    CHECK(all["unheard"][1]["similar"].is_null());
    CHECK(all["unheard"][2]["similar"].is_object());

    const json one = merge_channels(shares, {{"database", "app"}, {"channel", "Orders"}}, 100);
    CHECK(one["channels"] == json::array());
    CHECK(one["unheard"].size() == 1);
    CHECK(one["unheard"][0]["similar"] == json{{"database", "app"}, {"channel", "orders"}});
    CHECK(merge_channels(shares, {{"prefix", "ord"}}, 1)["total"] == 2);
    CHECK(merge_channels(shares, {{"prefix", "ord"}}, 1)["truncated"] == true);
}

TEST_CASE("a child is hung after a whole timeout of silence, counted from when that timeout was set") {
    Pulse pulse;
    for (int tick = 0; tick < 100; ++tick) {
        REQUIRE_FALSE(pulse.hung(7, 1h));
    }
    for (Milliseconds silence{0}; silence <= 1s; silence += tick_interval) {
        REQUIRE_FALSE(pulse.hung(7, 1s));
    }
    CHECK(pulse.hung(7, 1s));
    CHECK_FALSE(pulse.hung(8, 1s));
}

TEST_CASE("a crash loop backs off, kills hardly do, and a long life is forgiven") {
    Backoff backoff;
    CHECK(backoff.after_death(1ms, false) == 0ms);
    Milliseconds delay{0};
    for (int crash = 0; crash < 100; ++crash) {
        const Milliseconds next = backoff.after_death(1ms, false);
        REQUIRE((next > delay || next == 5s));
        delay = next;
    }
    CHECK(backoff.after_death(1ms, true) == 25ms);
    CHECK(backoff.after_death(1min, false) == 0ms);
}

TEST_CASE("a link never blocks, keeps order, and survives invalid text") {
    asio::io_context io;
    auto [near, far] = socket_pair();
    std::vector<json> received;
    bool closed = false;
    std::optional<child::Link> sender;
    sender.emplace(
        io, std::move(near), [&](const json&) { sender.reset(); }, [] { FAIL("it closed first"); });
    child::Link receiver{io, std::move(far), [&](json message) { received.push_back(std::move(message)); },
                         [&] { closed = true; }};

    const std::string large(8 << 20, '\n');
    sender->send({{"text", large}});
    sender->send({{"text", "a\xff"}});
    while (received.size() < 2) {
        io.run_one();
    }
    CHECK((received[0]["text"] == large));
    CHECK(received[1]["text"] == "a\xef\xbf\xbd");

    receiver.send({{"type", "destroys the sender"}});
    receiver.send({{"type", "is never seen"}});
    io.run();
    CHECK(closed);
}
