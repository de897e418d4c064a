#include "daemon/broker/routing/delivery.hpp"

#include "protocol/pg/notification.hpp"

#include <fmt/format.h>

namespace notifyd::routing {
namespace {

/// Bounds a pass that only skips.
constexpr std::size_t max_pieces = 4096;
/// Below this, a copy is cheaper than one more vector for the kernel to walk.
constexpr std::size_t min_vector_bytes = 2048;
constexpr std::size_t min_read_ahead_bytes = 512;

/// Restores the heap after its top feed has moved on.
void sink_top(std::vector<Listener::Waiting>& heap) {
    heap.front().next = heap.front().feed->next;
    if (heap.size() > 1) {
        std::pop_heap(heap.begin(), heap.end());
        std::push_heap(heap.begin(), heap.end());
    }
}

void note_begun(Listener& listener, const Delivery::Piece& piece, std::size_t taken_bytes) {
    listener.record_end = piece.record.end();
    listener.append_end = piece.record.append_end();
    if (piece.feed->replays == nullptr) {
        listener.sent_to = piece.position.after(taken_bytes);
    }
}

} // namespace

std::span<const Delivery::Piece> Delivery::gather(Listener& listener, Position limit,
                                                  std::size_t budget_bytes) {
    arena_.start_pass();
    pieces_.clear();
    gathered_bytes_ = 0;
    if (listener.unscanned_replays != 0 || listener.waiting.empty()) {
        return {};
    }
    limit = std::min(limit, listener.gap);
    Position sent_to = listener.sent_to;
    const std::size_t read_ahead_bytes =
        std::max(budget_bytes / listener.waiting.size(), min_read_ahead_bytes);
    try {
        while (listener.next() < limit && gathered_bytes_ < budget_bytes && pieces_.size() < max_pieces &&
               arena_.bytes() / 4 < budget_bytes && gather_top(listener, limit, sent_to, read_ahead_bytes)) {
        }
    } catch (const std::system_error& failure) {
        listener.gap = listener.next();
        listener.failure = std::make_unique<Error>(
            sqlstate::io_error,
            fmt::format("terminating connection because its backlog is lost: {}", failure.what()));
    }
    return pieces_;
}

bool Delivery::gather_top(Listener& listener, Position limit, Position& sent_to,
                          std::size_t read_ahead_bytes) {
    Feed& feed = *listener.waiting.front().feed;
    TopicLog& log = feed.topic->log;
    const Record* const in_ring = log.find_in_ring(feed.cursor);
    const auto [record, frames] =
        in_ring != nullptr ? TopicLog::Entry{*in_ring, member_.queue().bytes_at(in_ring->position)}
                           : log.read_spilled(feed.cursor, topics_.file(), arena_, read_ahead_bytes);
    if (record.position > feed.next) { // It was only a lower bound, so another feed may come first.
        feed.next = record.position;
        sink_top(listener.waiting);
        return listener.next() < limit;
    }

    const bool live = feed.replays == nullptr;
    const Position begin = live ? std::max(feed.next, sent_to) : feed.next;
    const Position end = live ? record.end() : std::min(record.end(), replay_end(feed, frames));
    const std::size_t bytes = end.since(begin);
    if (live) {
        sent_to = std::max(sent_to, end);
    }
    const Cursor following = feed.cursor.after(record);
    const bool last = following.records == log.end().records;
    pieces_.push_back(
        {bytes == 0 ? std::string_view{} : std::string_view{frames + begin.since(record.position), bytes},
         bytes == 0 ? feed.next : begin, record, &feed, feed.cursor, last});
    gathered_bytes_ += bytes;

    feed.cursor = following;
    feed.passed_bytes = 0;
    if (last) {
        std::pop_heap(listener.waiting.begin(), listener.waiting.end());
        listener.waiting.pop_back();
    } else {
        const Record* const next = log.find_in_ring(following);
        feed.next = next != nullptr ? next->position : record.end();
        sink_top(listener.waiting);
    }
    return true;
}

/// A replay leaves to an older subscription all that the older one covers.
Position Delivery::replay_end(const Feed& feed, const char* frames) {
    const Subscription& own = *feed.replays;
    const Listener& listener = *feed.listener;
    Position end = own.live_start;
    if (listener.prefixes == 0 || listener.subscriptions.size() == 1) {
        return end;
    }
    const std::string key =
        queue::make_key(queue::database_of(feed.topic->key), pg::decode_notification(frames).channel);
    topics_.live().match(key, member_.queue().hash(key), [&](const Topic& topic) {
        const auto other = listener.subscriptions.find(&topic);
        if (other != listener.subscriptions.end() && other->second.serial < own.serial) {
            end = std::min(end, other->second.start);
        }
    });
    return end;
}

std::span<const iovec> Delivery::vectors() {
    vectors_.clear();
    joined_.clear();
    char* free = joined_.extend(std::min(gathered_bytes_, pieces_.size() * min_vector_bytes));
    bool joining = false;
    for (const Piece& piece : pieces_) {
        const std::string_view frames = piece.frames;
        if (frames.size() >= min_vector_bytes || pieces_.size() == 1) {
            vectors_.push_back({const_cast<char*>(frames.data()), frames.size()});
            joining = false;
            continue;
        }
        if (!std::exchange(joining, true)) {
            vectors_.push_back({free, 0});
        }
        free = std::copy(frames.begin(), frames.end(), free);
        vectors_.back().iov_len += frames.size();
    }
    return vectors_;
}

void Delivery::settle(Listener& listener, std::size_t taken_bytes) {
    std::size_t done = 0;
    while (done < pieces_.size() && pieces_[done].frames.size() <= taken_bytes) {
        taken_bytes -= pieces_[done].frames.size();
        finish(listener, pieces_[done++]);
    }
    if (done < pieces_.size()) {
        rewind(listener, done, taken_bytes);
    }
    listeners_.repin(listener);
}

void Delivery::finish(Listener& listener, const Piece& piece) {
    Feed& feed = *piece.feed;
    Topic& topic = *feed.topic;
    if (!piece.frames.empty()) {
        note_begun(listener, piece, piece.frames.size());
        member_.count(queue::Counter::notifications_delivered, piece.record.notifications);
    }
    if (topic.log.has_spilled() && topic.log.find_in_ring(piece.cursor) == nullptr) {
        topics_.mark_untidy(topic);
    }
    if (!piece.last) {
        return;
    }
    if (feed.replays != nullptr) {
        topics_.detach(feed);
        feed.replays->replay.reset();
        return;
    }
    topic.make_idle(feed);
    if (topic.waiting_feeds().empty()) {
        topics_.mark_untidy(topic);
    }
}

void Delivery::rewind(Listener& listener, std::size_t first_piece, std::size_t taken_bytes) {
    for (std::size_t index = pieces_.size(); index-- > first_piece;) {
        const Piece& piece = pieces_[index];
        piece.feed->cursor = piece.cursor;
        piece.feed->stop_within(piece.record, piece.position);
        if (piece.last) {
            listener.waiting.push_back({piece.position, piece.feed});
        }
    }
    if (taken_bytes != 0) {
        const Piece& cut = pieces_[first_piece];
        cut.feed->stop_within(cut.record, cut.position.after(taken_bytes));
        note_begun(listener, cut, taken_bytes);
    }
    for (Listener::Waiting& each : listener.waiting) {
        each.next = each.feed->next;
    }
    std::make_heap(listener.waiting.begin(), listener.waiting.end());
}

} // namespace notifyd::routing
