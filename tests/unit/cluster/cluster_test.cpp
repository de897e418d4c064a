#include "daemon/cluster/collector.hpp"
#include "daemon/cluster/jetstream.hpp"
#include "daemon/cluster/receiver.hpp"
#include "daemon/cluster/sender.hpp"
#include "protocol/pg/notification.hpp"
#include "tests/unit/catch.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <random>

namespace notifyd::cluster {
namespace {

using Payloads = std::vector<std::string>;
using Stream = std::vector<std::string>;
constexpr std::size_t message_bytes = 1024;

/// A daemon with one worker, which listens to everything, and a helper that can be replaced.
struct TestNode {
    struct Helper {
        explicit Helper(TestNode& node) : owner{node} {}
        TestNode& owner;
        queue::Member member{owner.queue, 1};
        Outbox outbox{owner.state};
        Collector collector{member, owner.state, outbox, 1 << 30};
        Numbering numbering{owner.queue, owner.state.shared()};
        Receiver receiver{member, owner.state.shared(), numbering};
    };

    explicit TestNode(std::uint64_t number) {
        queue.keep_place(1);
        Numbering::start(queue, state.shared(), number);
        interest.add("", true);
        helper = std::make_unique<Helper>(*this);
    }

    bool commit(const Payloads& payloads, queue::Origin origin = queue::Origin::client) {
        queue::Batch batch{queue, origin};
        for (const std::string& payload : payloads) {
            const pg::Notification notification{42, payload.size() % 2 == 0 ? "even" : "odd", payload};
            pg::encode(notification, batch.add("db", notification.channel, notification.frame_bytes()));
        }
        batch.end_commit();
        return writer.append(batch);
    }

    /// Files what other nodes sent in `heard`, a gap as "GAP".
    void read() {
        const auto visit = [&](const queue::Run& run) {
            if (run.header.kind != queue::RunKind::notifications) {
                heard.emplace_back("GAP");
            } else if (run.header.origin == queue::Origin::cluster) {
                for (const char* at = run.body.begin(); at != run.body.end(); at += pg::frame_bytes(at)) {
                    heard.emplace_back(pg::decode_notification(at).payload);
                }
            }
        };
        reader.read(visit, queue::Position::never);
    }

    void kill_helper() { queue.reap(1); }
    void replace_helper() {
        kill_helper();
        helper = std::make_unique<Helper>(*this);
    }

    /// Sends everything, with no mishap.
    void send_to(Stream& stream) {
        helper->collector.collect();
        stream.push_back(Sender::greeting(helper->outbox, helper->numbering.self()));
        Sender sender{helper->outbox, message_bytes};
        while (auto message = sender.next(helper->numbering.self(), false)) {
            stream.push_back(message->bytes);
            REQUIRE(sender.acknowledge(message->serial, stream.size()));
        }
    }

    void receive(const Stream& stream, std::size_t most = SIZE_MAX) {
        Receiver& receiver = helper->receiver;
        const auto commit_all = [&] {
            while (!receiver.commit()) {
                read();
                helper->collector.collect();
            }
        };
        for (std::uint64_t next = receiver.cursor().sequence + 1; next <= stream.size() && most-- > 0;
             ++next) {
            while (!receiver.take({next, static_cast<std::int64_t>(next)}, stream[next - 1])) {
                commit_all();
            }
        }
        commit_all();
        read();
    }

    queue::Queue queue{{.ring_bytes = 4 * queue::page_bytes, .workers = 1, .helpers = 1}};
    State state{16 << 10, "/tmp"};
    queue::Member worker{queue, 0};
    queue::Interest interest{worker};
    queue::Reader reader{worker};
    queue::Writer writer{worker};
    std::unique_ptr<Helper> helper;
    Payloads heard;
};

/// A sender's connection to a stream that drops messages and acknowledgements.
struct FlakyConnection {
    FlakyConnection(TestNode& sending, Stream& shared) : node{sending}, stream{shared} { reconnect(); }

    void reconnect() {
        stream.push_back(Sender::greeting(node.helper->outbox, node.helper->numbering.self()));
        sender = std::make_unique<Sender>(node.helper->outbox, message_bytes);
        acknowledgements.clear();
    }
    void send(bool stored) {
        node.helper->collector.collect();
        if (auto message = sender->next(node.helper->numbering.self(), false); message && stored) {
            REQUIRE(message->bytes.size() <= message_bytes);
            stream.push_back(message->bytes);
            acknowledgements.emplace_back(message->serial, stream.size());
        }
    }
    void acknowledge() {
        if (!std::ranges::all_of(std::exchange(acknowledgements, {}),
                                 [&](auto each) { return sender->acknowledge(each.first, each.second); })) {
            reconnect();
        }
    }

    TestNode& node;
    Stream& stream;
    std::unique_ptr<Sender> sender;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> acknowledgements;
};

std::string parcel_of(const ParcelRun& run) {
    ParcelWriter writer;
    writer.start();
    writer.add(run);
    return std::string{writer.finish()};
}

/// A parcel around any bytes, of which there are few.
std::string raw_parcel(const std::string& runs) {
    return std::string(7, '\0') + static_cast<char>(runs.size()) + runs;
}

std::string frame_of(std::string_view channel, std::string_view payload, std::uint32_t sender = 1) {
    const pg::Notification notification{sender, channel, payload};
    std::string frame(notification.frame_bytes(), '\0');
    pg::encode(notification, frame.data());
    return frame;
}

} // namespace

TEST_CASE("each node's commits arrive once and in order, whatever is dropped, repeated or killed") {
    const unsigned seed = GENERATE(range(0U, 20U));
    CAPTURE(seed);
    std::mt19937 random{seed};
    Stream stream;
    std::array nodes{TestNode{1}, TestNode{2}};
    std::array connections{FlakyConnection{nodes[0], stream}, FlakyConnection{nodes[1], stream}};
    std::array<Payloads, 2> sent;

    for (int step = 0; step < 1500; ++step) {
        const std::size_t index = random() % 2;
        TestNode& node = nodes[index];
        if (const auto choice = random() % 100; choice < 10) {
            const std::size_t padding = random() % (random() % 20 == 0 ? 30'000 : 1500);
            const Payloads commit{std::to_string(step), std::string(padding, 'x')};
            if (node.commit(commit)) {
                sent[index].insert(sent[index].end(), commit.begin(), commit.end());
            }
        } else if (choice < 65) {
            connections[index].send(random() % 40 != 0);
        } else if (choice < 85) {
            connections[index].acknowledge();
        } else if (choice < 96) {
            node.receive(stream, random() % 30);
        } else if (choice < 98) {
            stream.push_back(std::string{stream[random() % stream.size()]}); // From an old connection.
        } else {
            node.replace_helper();
            connections[index].reconnect();
        }
    }
    for (std::size_t index = 0; index < 2; ++index) {
        nodes[index].send_to(stream);
        nodes[1 - index].receive(stream);
        CHECK(sent[index].size() > 50);
        CHECK((nodes[1 - index].heard == sent[index]));
        CHECK(nodes[index].helper->outbox.bytes() == 0);
    }
}

TEST_CASE("only what clients commit is forwarded") {
    TestNode sender{1};
    TestNode receiver{2};
    Stream stream;
    REQUIRE((sender.commit({"relay"}, queue::Origin::relay) && sender.commit({"client"})));
    sender.send_to(stream);
    receiver.receive(stream);
    receiver.send_to(stream);
    sender.receive(stream);
    CHECK(receiver.heard == Payloads{"client"});
    CHECK(sender.heard.empty());
}

TEST_CASE("an absent helper holds the ring until its place is released, and then the others are told") {
    TestNode sender{1};
    TestNode receiver{2};
    Stream stream;
    sender.send_to(stream);
    sender.kill_helper();
    const Payloads large{std::string(60'000, 'x')};
    int commits = 0;
    for (; commits < 10 && sender.commit(large); ++commits) {
        sender.read();
    }
    CHECK(commits == 4);

    sender.queue.release_place(1);
    REQUIRE(sender.commit(large));
    sender.replace_helper();
    REQUIRE(sender.commit({"later"}));
    sender.send_to(stream);
    receiver.receive(stream);
    CHECK(receiver.heard == Payloads{"GAP", "later"});
}

TEST_CASE("a reader that joins in the middle of a parcel starts with the next") {
    TestNode sender{1};
    TestNode receiver{2};
    Stream stream;
    REQUIRE((sender.commit({std::string(5000, 'x')}) && sender.commit({"next"})));
    sender.send_to(stream);
    receiver.helper->receiver.start_after({2, 2}, false);
    receiver.receive(stream);
    CHECK(receiver.heard == Payloads{"next"});
}

TEST_CASE("a reader that joins just after a message that NATS dropped does not pass over it in silence") {
    TestNode sender{1};
    TestNode receiver{2};
    Stream stream;
    FlakyConnection connection{sender, stream};
    receiver.helper->receiver.start_after({1, 1}, false);
    for (const bool stored : {false, true}) {
        REQUIRE(sender.commit({stored ? "stored" : "dropped"}));
        connection.send(stored);
    }
    sender.send_to(stream);
    receiver.receive(stream);
    CHECK(receiver.heard == Payloads{"stored", "GAP"});
}

TEST_CASE("frames come out of a parcel as they went in, however much their payloads share") {
    const unsigned seed = GENERATE(range(0U, 20U));
    CAPTURE(seed);
    std::mt19937 random{seed};
    std::string frames;
    std::vector<std::string_view> letters;
    for (int count = 0; count < 40; ++count) {
        letters.resize(random() % (letters.size() + 1));
        std::generate_n(std::back_inserter(letters), random() % 150,
                        [&] { return std::array{"a", "é", "è"}[random() % 3]; });
        frames += frame_of("c", fmt::format("{}", fmt::join(letters, "")), random() % 3);
    }
    const std::string parcel = parcel_of({queue::make_key("d", "c"), frames, 40, 7});
    ParcelReader reader;
    REQUIRE(!reader.read(parcel, frames.size()));
    CHECK((reader.runs().at(0).frames == frames && reader.runs().at(0).commits == 7));
    CHECK(reader.read(parcel, frames.size() - 1).value_or(Malformed{}).why == ParcelReader::too_large.why);
}

TEST_CASE("a parcel that no session could have published is refused") {
    using namespace std::string_literals;
    const std::string key = "db\0ch"s;
    const std::string frame = frame_of("ch", "payload");
    const std::string half_a_run = frame_of("ch", std::string(max_run_bytes / 2, 'x'));
    const std::string run_of_two = "\0\3\0\1\0\2d\0c\0\2é"s;
    ParcelReader reader;
    REQUIRE(!reader.read(parcel_of({key, frame, 1, 1}), SIZE_MAX));
    REQUIRE(!reader.read(raw_parcel(run_of_two + "\4\0"s), SIZE_MAX));

    for (const std::string& bad : {parcel_of({"db", frame, 1, 1}),
                                   parcel_of({"db\0"s, frame, 1, 1}),
                                   parcel_of({"db\0\xff"s, frame, 1, 1}),
                                   parcel_of({std::string(64, 'd') + "\0ch"s, frame, 1, 1}),
                                   parcel_of({key + std::string(254, 'c'), frame, 1, 1}),
                                   parcel_of({key, "", 0, 0}),
                                   parcel_of({key, frame, 1, 0}),
                                   parcel_of({key, frame, 1, 2}),
                                   parcel_of({key, frame, 2, 1}),
                                   parcel_of({key, frame + frame, 1, 1}),
                                   parcel_of({key, frame_of("ch", "\xc3"), 1, 1}),
                                   parcel_of({key, frame_of("ch", "a\0b"s), 1, 1}),
                                   parcel_of({key, half_a_run + half_a_run, 2, 1}),
                                   parcel_of({key, frame, 1, 1}) + 'x',
                                   raw_parcel(""),
                                   raw_parcel(run_of_two + "\2\0"s),
                                   raw_parcel(run_of_two + "\6\0"s),
                                   raw_parcel(run_of_two + "\0\1"s),
                                   raw_parcel(run_of_two + "\1\0"s),
                                   raw_parcel(run_of_two + "\x80\x80\x80\x80\x80\0\0"s)}) {
        CAPTURE(bad.substr(0, 100));
        CHECK(reader.read(bad, SIZE_MAX));
    }
}

TEST_CASE("the format of version 1 stays as it is") {
    using namespace std::string_view_literals;
    constexpr auto message =
        "NFYD\1\2\7\0"
        "\0\0\0\0\0\0\1\2\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0\6"
        "\0\0\0\0\0\0\0\x14\0\3\0\1\0\2d\0c\1\0\0\0\1\2pq\2\1r"sv;
    const std::string parcel = parcel_of({"d\0c"sv, frame_of("c", "pq") + frame_of("c", "pr"), 2, 1});
    const Envelope envelope{{0x102, 3, 7}, false, true, 4, 5, 6, parcel};
    std::string header(envelope_bytes, '\0');
    write_envelope(envelope, header.data());
    CHECK(header + parcel == message);
    CHECK(std::get<Envelope>(decode_envelope(message)) == envelope);
}

TEST_CASE("both forms of a delivery's reply subject are read") {
    for (const char* subject : {"$JS.ACK.s.c.1.20.3.4000.5", "$JS.ACK._.hash.s.c.1.20.3.4000.5",
                                "$JS.ACK.hub.hash.s.c.1.20.3.4000.5.more"}) {
        const Delivery delivery = read_delivery(subject).value_or(Delivery{});
        CHECK(std::tuple{delivery.at.sequence, delivery.serial, delivery.at.time_ns, delivery.pending} ==
              std::tuple{20U, 3U, 4000, 5U});
    }
    for (const char* subject :
         {"", "$JS.FC.s.c.abcd", "$JS.ACK.s.c.1.20.3.4000", "$JS.ACK.s.c.1.x.3.4000.5"}) {
        CHECK(!read_delivery(subject));
    }
}

} // namespace notifyd::cluster
