#include "daemon/broker/outbox.hpp"

#include "daemon/broker/recode.hpp"

namespace notifyd::broker {
namespace {

using queue::Position;

constexpr std::size_t write_bytes = 512 << 10;
constexpr std::size_t copy_bytes = 64 << 10;

} // namespace

Outbox::~Outbox() {
    stop_listening();
    broker_.publisher().forget(peer_);
}

bool Outbox::open() {
    if (!bytes_) {
        bytes_ = broker_.buffers().take();
    }
    if (listener_ == nullptr) {
        return true;
    }
    copy_all_before(listener_->record_end);
    return listener_->next() >= listener_->record_end;
}

void Outbox::report(pg::Level level, const Error& content) {
    write_report(replies(), level, content, settings_.encoding());
}

routing::Listener& Outbox::start_listening(routing::Recipient& recipient) {
    if (listener_ == nullptr) {
        listener_ = &broker_.router().listeners().create(recipient);
    }
    return *listener_;
}

void Outbox::stop_listening() {
    if (listener_ != nullptr) {
        broker_.router().close(*std::exchange(listener_, nullptr));
    }
}

Wait Outbox::catch_up(bool thorough) {
    if (catching_up_to_ == Position::never()) {
        if (!publish_own()) {
            return Wait::room;
        }
        if (listener_->unscanned_replays != 0) {
            return Wait::history;
        }
        const Position head = broker_.router().route();
        // More than the largest commit is a backlog, and replies do not queue behind it.
        const std::size_t backlog_bytes = broker_.queue().max_commit_bytes();
        if (!thorough && listener_->owed_bytes(backlog_bytes) > backlog_bytes) {
            return Wait::none;
        }
        catching_up_to_ = head;
    }
    while (has_waiting_before(catching_up_to_)) {
        if (full()) {
            return Wait::output;
        }
        copy_some_before(catching_up_to_);
    }
    catching_up_to_ = Position::never();
    return Wait::none;
}

void Outbox::copy_last() {
    if (listener_ != nullptr && !blocked_) {
        copy_some_before(broker_.router().route());
    }
}

void Outbox::copy_all_before(Position limit) {
    while (has_waiting_before(limit)) {
        copy_some_before(limit);
    }
}

void Outbox::copy_some_before(Position limit) {
    routing::Delivery& delivery = broker_.router().delivery();
    std::size_t taken_bytes = 0;
    for (const routing::Delivery::Piece& piece : delivery.gather(*listener_, limit, copy_bytes)) {
        if (!needs_recoding(settings_)) {
            bytes_->append(piece.frames);
        } else {
            try {
                recode(piece, settings_, broker_.queue().header().epoch, broker_.scratch(), *bytes_);
            } catch (const Error& untranslatable) {
                listener_->failure = std::make_unique<Error>(untranslatable);
                listener_->gap = piece.position;
                break;
            }
        }
        taken_bytes += piece.frames.size();
    }
    delivery.settle(*listener_, taken_bytes);
}

Flushed Outbox::flush(bool deliver) {
    const auto can_deliver = [&] {
        return deliver && listener_ != nullptr && has_waiting_before(Position::never());
    };
    Flushed result = Flushed::all;
    if (!publish_own()) {
        broker_.publisher().wake_when_appended(peer_);
        result = Flushed::held;
    } else if (blocked_ = !write_replies() || (can_deliver() && !write_notifications()); blocked_) {
        result = Flushed::blocked;
    } else if (can_deliver()) {
        result = Flushed::some;
    }
    if (listener_ != nullptr && result != Flushed::some) {
        broker_.router().listeners().mark_stalled(*listener_);
    }
    return result;
}

bool Outbox::write_replies() {
    if (!bytes_) {
        return true;
    }
    if (!bytes_->empty()) {
        const iovec all{bytes_->data(), bytes_->size()};
        bytes_->consume(peer_.write({&all, 1}));
    }
    if (!bytes_->empty()) {
        return false;
    }
    const std::size_t capacity = bytes_->capacity();
    broker_.buffers().give(std::exchange(bytes_, nullptr), capacity);
    return true;
}

bool Outbox::write_notifications() {
    // TLS has encrypted some of what it could not send, so that part cannot be taken back.
    if (needs_recoding(settings_) || peer_.tls() == Peer::Tls::active) {
        bytes_ = broker_.buffers().take();
        copy_some_before(Position::never());
        return write_replies();
    }
    routing::Delivery& delivery = broker_.router().delivery();
    delivery.gather(*listener_, Position::never(), write_bytes);
    const std::size_t written = delivery.gathered_bytes() == 0 ? 0 : peer_.write(delivery.vectors());
    delivery.settle(*listener_, written);
    return written == delivery.gathered_bytes();
}

} // namespace notifyd::broker
