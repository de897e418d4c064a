#pragma once

// Sessions driven with bytes alone: no socket, no event loop, one thread for any number of workers.

#include "daemon/broker/session.hpp"

#include <filesystem>
#include <list>

namespace notifyd::broker::testing {

using Strings = std::vector<std::string>;

struct FakeClient final : Peer {
    explicit FakeClient(Broker& shared) : broker{shared}, session{shared, *this} {
        using namespace std::string_literals;
        input = "\0\0\0\x12\0\3\0\0user\0app\0\0"s;
    }

    void send(std::string_view sql) {
        Buffer frame;
        pg::FrameWriter{frame, 'Q'}.string(sql).finish();
        input += frame.view();
        ++unanswered;
    }

    std::size_t write(std::span<const iovec> pieces) override {
        const std::size_t before = room;
        for (const iovec& piece : pieces) {
            const std::size_t taken = std::min(room, piece.iov_len);
            received.append({static_cast<const char*>(piece.iov_base), taken});
            room -= taken;
        }
        while (const auto frame = pg::decode_frame(received.view(), 1 << 30)) {
            on_frame(*frame);
            received.consume(frame->size());
        }
        bytes_taken += before - room;
        return before - room;
    }
    void wake() override {}
    Tls tls() const override { return Tls::unavailable; }
    void start_tls() override {}
    std::string_view channel_binding() const override { return {}; }
    bool is_loopback() const override { return true; }
    bool is_surplus() const override { return false; }
    std::string address() const override { return "test"; }

    void note(const pg::Frame& frame) {
        pg::FieldReader fields{frame.body};
        if (frame.type == 'A') {
            fields.u32();
            const std::string channel{fields.string()};
            notifications.push_back(channel + ':' + std::string{fields.string()});
            fields.expect_end();
        } else if (frame.type == 'E') {
            errors.emplace_back(frame.body.substr(frame.body.find(std::string_view{"\0C", 2}) + 2, 5));
        } else if (frame.type == 'D') {
            value = frame.body.substr(6);
        } else if (frame.type == 'Z') {
            --unanswered;
            notifications_at_ready = notifications.size();
        }
    }

    Broker& broker;
    std::function<void(const pg::Frame&)> on_frame = [this](const pg::Frame& frame) { note(frame); };
    std::string input;
    std::size_t room = SIZE_MAX; ///< What its socket still takes.
    std::size_t bytes_taken = 0;
    Buffer received;
    int unanswered = 1;
    Strings notifications; ///< As channel:payload.
    std::size_t notifications_at_ready = 0;
    Strings errors; ///< Their SQLSTATEs.
    std::string value;
    Session session;
};

struct FakeDaemon {
    explicit FakeDaemon(config::Config config = {}) {
        config.state_directory = std::filesystem::temp_directory_path();
        for (unsigned index = 0; index < queue.workers(); ++index) {
            workers.emplace_back(std::make_unique<Broker>(queue::Member{queue, index}, config));
        }
    }

    FakeClient& connect(unsigned worker, std::string_view sql = {}) {
        FakeClient& client = clients.emplace_back(*workers.at(worker));
        run(client, sql);
        return client;
    }
    /// Returns the last value that it selected.
    std::string run(FakeClient& client, std::string_view sql) {
        client.send(sql);
        settle();
        return client.value;
    }

    /// Returns whether anything happened.
    bool turn(Broker& worker) {
        bool progress = worker.has_work();
        worker.begin_turn(false);
        for (FakeClient& client : clients) {
            if (&client.broker == &worker &&
                (client.session.paused() ? client.session.can_resume() : !client.input.empty())) {
                const std::size_t used = client.session.receive(client.input);
                client.input.erase(0, used);
                progress |= used != 0 || client.session.paused();
            }
        }
        worker.publish();
        for (FakeClient& client : clients) {
            if (&client.broker == &worker) {
                const std::size_t before = client.bytes_taken;
                progress |= client.session.flush() == Flushed::some || client.bytes_taken != before;
            }
        }
        worker.end_turn();
        return progress || worker.has_work();
    }
    void settle() {
        for (bool progress = true; std::exchange(progress, false);) {
            for (const auto& worker : workers) {
                progress |= turn(*worker);
            }
        }
    }

    queue::Queue queue{{.ring_bytes = 4 * queue::page_bytes, .workers = 2}};
    std::vector<std::unique_ptr<Broker>> workers;
    std::list<FakeClient> clients;
};

} // namespace notifyd::broker::testing
