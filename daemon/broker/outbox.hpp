#pragma once

#include "daemon/broker/broker.hpp"
#include "daemon/broker/limits.hpp"
#include "daemon/sql/settings.hpp"
#include "protocol/pg/replies.hpp"

namespace notifyd::broker {

/// Why a session cannot go on with its requests for now.
enum class Wait : std::uint8_t {
    none,
    output,  ///< Its client must read first.
    room,    ///< The ring is full.
    history, ///< A resume is being looked for.
    gate,    ///< A LISTEN waits for its relay.
    turn,    ///< It has used its time slice.
};

enum class Flushed {
    all,     ///< Nothing more can be sent until the peer is woken.
    some,    ///< Flush again after the others have had a turn.
    blocked, ///< Flush again when the socket is writable.
    held,    ///< Its replies wait for an append. The peer will be woken.
};

/// All that goes to one client. Replies are bytes here. Notifications go to the socket straight from
/// the queue, and are copied in only where they must come before a reply, or be re-encoded.
class Outbox {
public:
    Outbox(Broker& broker, Peer& peer, const sql::Settings& settings)
        : broker_{broker}, peer_{peer}, settings_{settings} {}
    Outbox(const Outbox&) = delete;
    Outbox& operator=(const Outbox&) = delete;
    ~Outbox();

    /// Makes replies() usable until the next flush(), by completing a frame that is partly sent.
    /// Returns false if it cannot be completed.
    bool open();
    Buffer& replies() { return *bytes_; }
    void report(pg::Level level, const Error& content);
    bool full() const { return bytes_ && bytes_->size() >= limits::outbox_bytes; }
    bool blocked() const { return blocked_; }
    std::size_t memory_bytes() const { return bytes_ ? bytes_->capacity() : 0; }

    /// Nothing is sent until this batch is in the queue.
    void hold_for(Publisher::Ticket ticket) { ticket_ = ticket; }
    /// Appends the batch with the session's last commit, if it has not been and there is room.
    bool publish_own() { return broker_.publisher().has_appended(ticket_) || broker_.publisher().append(); }

    routing::Listener* listener() const { return listener_; }
    routing::Listener& start_listening(routing::Recipient& recipient);
    void stop_listening();

    /// Copies in all that was committed before the first call, so that it precedes the next reply.
    /// Call it until it returns Wait::none. It gives up on a backlog, unless told to be `thorough`.
    Wait catch_up(bool thorough);
    /// Copies in the rest of a commit that is partly sent.
    void finish_commit() { copy_all_before(listener_->append_end); }
    /// Copies in a little of what waits, before a FATAL.
    void copy_last();

    /// `deliver` says whether notifications may be sent now.
    Flushed flush(bool deliver);

private:
    bool has_waiting_before(queue::Position limit) const {
        return listener_->next() < std::min(limit, listener_->gap) && listener_->unscanned_replays == 0;
    }
    void copy_some_before(queue::Position limit);
    void copy_all_before(queue::Position limit);
    bool write_replies();
    bool write_notifications();

    Broker& broker_;
    Peer& peer_;
    const sql::Settings& settings_;
    std::unique_ptr<Buffer> bytes_;
    routing::Listener* listener_ = nullptr;
    Publisher::Ticket ticket_ = 0;
    queue::Position catching_up_to_ = queue::Position::never();
    bool blocked_ = false;
};

} // namespace notifyd::broker
