// Four sessions on two workers with a small ring. Each line of the input is a step: a digit for the
// session, a letter from Scene::step(), and an argument in which @ stands for the marked position.
// Links: broker

#include "libcore/queue/writer.hpp"
#include "tests/fuzz/server_frames.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/unit/broker/fixture.hpp"

#include <spdlog/spdlog.h>

namespace notifyd {
namespace {

using broker::testing::FakeClient;
using namespace std::string_view_literals;

constexpr std::size_t max_steps = 64;
constexpr std::size_t max_reply_bytes = 1 << 20;
constexpr int max_turns = 100'000;

class Scene {
public:
    Scene() : daemon_{{.max_backlog_bytes = 600'000}} { mark_ = head(); }

    void step(std::size_t seat, char action, std::string_view argument) {
        FakeClient& client = seats_.at(seat) != nullptr ? *seats_.at(seat) : connect(seat, "user\0app\0"sv);
        switch (action) {
        case 'Q': client.send(with_position(argument)); break;
        case 'q': client.send(with_position(argument)); return; // Shares a turn with the next step.
        case 'M': send_message(client, with_position(argument)); break;
        case 'R': client.input += argument; break;
        case 'S': connect(seat, argument); break;
        case 'X': disconnect(seat); break;
        case 'w': client.room = argument.empty() ? 0 : 1 + argument.size() * argument.size() * 7; break;
        case 'W': client.room = SIZE_MAX; break;
        case 'f': flood(client, argument); break;
        case 'p': mark_ = head(); break;
        case 'P': mark_ = last_delivered_; break;
        case 'k': client.session.terminate({sqlstate::admin_shutdown, "terminated"}); break;
        case 'g': add_gap(argument); break;
        case 't': daemon_.turn(client.broker); return;
        default: return;
        }
        settle();
    }

    /// Once every socket drains, nobody may be left waiting; once all have left, nothing may be held.
    void finish() {
        for (FakeClient& client : daemon_.clients) {
            client.room = SIZE_MAX;
        }
        settle();
        for (const FakeClient& client : daemon_.clients) {
            require(!client.session.paused(), "no session waits for ever");
            require(client.received.empty(), "output ends at a frame boundary");
        }
        daemon_.clients.clear();
        settle();
        require(daemon_.queue.tail() == daemon_.queue.head(), "no pin outlives its listener");
        require(daemon_.queue.total(queue::Gauge::spilled_bytes) == 0, "spill space is given back");
    }

private:
    FakeClient& connect(std::size_t seat, std::string_view parameters) {
        disconnect(seat);
        FakeClient& client = daemon_.clients.emplace_back(*daemon_.workers.at(seat % 2));
        Buffer packet;
        pg::FrameWriter{packet, '\0'}.u32(3 << 16).string(parameters).finish();
        client.input = packet.view().substr(1);
        client.on_frame = [this](const pg::Frame& frame) { inspect(frame); };
        return *(seats_.at(seat) = &client);
    }

    void disconnect(std::size_t seat) {
        daemon_.clients.remove_if([&](const FakeClient& client) { return &client == seats_.at(seat); });
        seats_.at(seat) = nullptr;
    }

    void inspect(const pg::Frame& frame) {
        try {
            check_server_frame(frame);
        } catch (const Error&) { // The session would take it for its client's mistake.
            abort_on_bug("every message is well formed");
        }
        if (frame.type == 'A') {
            pg::FieldReader fields{frame.body.substr(4)};
            fields.string();
            if (const auto token = queue::Token::parse(fields.string().substr(0, queue::Token::text_bytes))) {
                last_delivered_ = token->text();
            }
        }
    }

    static void send_message(FakeClient& client, std::string_view type_and_body) {
        if (!type_and_body.empty()) {
            Buffer frame;
            pg::FrameWriter{frame, type_and_body.front()}.bytes(type_and_body.substr(1)).finish();
            client.input += frame.view();
        }
    }

    /// Each byte names a channel that gets a commit of a sixth of the ring.
    static void flood(FakeClient& client, std::string_view channels) {
        for (const unsigned char channel : channels.substr(0, 8)) {
            client.send(fmt::format("SELECT pg_notify('{}', repeat('xxxxxxxxxx', 1400) || n) "
                                    "FROM generate_series(1, 3) n",
                                    static_cast<char>('a' + (channel - 1U) % 4)));
        }
    }

    void add_gap(std::string_view prefix) {
        queue::Batch batch{daemon_.queue};
        batch.add_gap(queue::RunKind::prefix_gap, queue::make_key("app", prefix.substr(0, 8)), "a test");
        (void)queue::Writer{daemon_.workers.front()->member()}.append(batch);
    }

    std::string head() const {
        return queue::Token{daemon_.queue.header().epoch, daemon_.queue.head()}.text();
    }

    std::string with_position(std::string_view text) const {
        std::string result;
        for (const char byte : text) {
            result += byte == '@' ? std::string_view{mark_} : std::string_view{&byte, 1};
        }
        return result;
    }

    /// A statement may rightly run for hours, so long ones are cancelled.
    void settle() {
        int turns = 0;
        for (bool progress = true; std::exchange(progress, false);) {
            require(++turns < max_turns, "the workers come to rest");
            for (const auto& worker : daemon_.workers) {
                progress |= daemon_.turn(*worker);
            }
            for (FakeClient& client : daemon_.clients) {
                if (client.session.client().wait == broker::Wait::turn ||
                    client.bytes_taken > max_reply_bytes) {
                    client.session.cancel();
                }
                progress |= client.session.paused() && client.session.can_resume();
            }
        }
    }

    broker::testing::FakeDaemon daemon_;
    std::array<FakeClient*, 4> seats_{};
    std::string mark_;
    std::string last_delivered_;
};

} // namespace

void fuzz(std::string_view input) {
    spdlog::set_level(spdlog::level::off);
    Scene scene;
    for (std::size_t steps = 0; steps < max_steps && !input.empty(); ++steps) {
        if (const std::string_view line = take_until(input, '\n'); line.size() >= 2) {
            scene.step(static_cast<unsigned char>(line[0]) % 4, line[1], line.substr(2));
        }
    }
    scene.finish();
}

} // namespace notifyd
