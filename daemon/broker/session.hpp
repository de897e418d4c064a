#pragma once

#include "daemon/broker/timeouts.hpp"

namespace notifyd::broker {

class Greeting;

/// One client's conversation, as a state machine: bytes in through receive(), bytes out through
/// flush(). It never blocks. Where it cannot go on it pauses, and says when it can.
class Session final : routing::Recipient {
public:
    Session(Broker& broker, Peer& peer);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    /// Handles whole messages from the start of `input`, and returns their size. The rest must be
    /// given again: with more if the session is not paused, and as it is once it can_resume().
    std::size_t receive(std::string_view input);
    Flushed flush();

    bool paused() const { return client_.wait != Wait::none; }
    bool can_resume() const;
    bool has_backlog() const {
        return client_.outbox.listener() != nullptr && client_.outbox.listener()->stalled;
    }
    bool logged_in() const { return client_.id != 0; }
    /// It takes no more input, and its connection closes once it has been flushed.
    bool ended() const { return ended_; }

    /// When its own settings have it terminated, unless it has received more by then; 0 for never.
    std::int64_t deadline_ms() const { return timeouts_ ? timeouts_->deadline_ms() : 0; }
    void time_out() { terminate(timeouts_->reason()); }

    /// Sends a FATAL, at a frame boundary, and ends.
    void terminate(const Error& reason);
    /// Ends without a word.
    void end();
    void cancel();
    /// Terminates the session unless the current settings allow it and all its subscriptions.
    void check_access();

    const Client& client() const { return client_; }
    std::string_view activity() const;
    std::int64_t started_ms() const { return started_ms_; }
    /// What it holds on its client's behalf.
    std::size_t memory_bytes() const;

private:
    bool notice_waiting() override;
    void evict(const Error& reason) override;
    void close(const Error& reason, queue::Counter counter, bool flush_notifications);

    std::size_t greet(std::string_view input);
    std::size_t serve(std::string_view input);
    bool handle(const pg::Frame& frame);
    bool dispatch(const pg::Frame& frame);
    bool deliver_before_request();
    bool catch_up();
    bool send_ready();
    bool idle() const { return client_.state == TransactionState::none && !ready_due_ && !in_message_; }
    bool close_if_failed();
    void restart_timeouts();

    Client client_;
    std::unique_ptr<Greeting> greeting_; ///< Until it is logged in.
    std::unique_ptr<Timeouts> timeouts_; ///< Once it has set one.
    std::int64_t started_ms_ = os::coarse_ms();
    bool used_password_ = false;
    bool in_message_ = false; ///< It has paused part of the way through one.
    bool ready_due_ = false;
    bool skipping_to_sync_ = false;
    bool ended_ = false;
};

} // namespace notifyd::broker
