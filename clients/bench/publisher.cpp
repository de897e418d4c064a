#include "clients/bench/publisher.hpp"

namespace notifyd::bench {

Publisher::Publisher(Run& run, std::unique_ptr<Link> link, std::size_t id,
                     std::span<const Destination> destinations)
    : Client{run, std::move(link)}, destinations_{destinations},
      next_destination_{destinations.size() * id / run.workload.publishers},
      stamps_(run.workload.groups(), first_stamp(id)),
      window_{run.workload.floods_for_a_duration() ? 1 : run.workload.window} {
    const Workload& workload = run.workload;
    const Request request = run.driver.publish(workload.mode, channel_mark, run.payload.text, workload.batch);
    request_bytes_ = request.bytes.size();
    replies_per_request_ = request.replies;
    // A binary length can end in the mark's own character, so look for the last of them in a row.
    const auto find_mark = [&](std::string_view mark, std::size_t from) {
        const std::size_t start = request.bytes.find(mark, from);
        return std::min(request.bytes.find_first_not_of(mark.front(), start), request_bytes_) - mark.size();
    };
    for (std::size_t from = 0; slots_.size() < workload.batch; from = slots_.back().stamp_offset) {
        const std::size_t channel = find_mark(channel_mark, from);
        slots_.push_back({channel, run.payload.stamped ? find_mark(stamp_mark, channel) : 0});
    }
    for (std::size_t copy = 0; copy < workload.window; ++copy) {
        requests_ += request.bytes;
        for (std::size_t index = 0; run.payload.varied_bytes != 0 && index < slots_.size(); ++index) {
            const std::size_t first = slots_[index].stamp_offset + word_bytes - run.payload.text.size();
            requests_[copy * request_bytes_ + first] =
                static_cast<char>('a' + (copy * slots_.size() + index) % 26);
        }
    }
    requests_ += run.driver.confirmation();
}

void Publisher::schedule(Nanoseconds first, Nanoseconds interval) {
    due_ = first;
    interval_ = interval;
}

void Publisher::publish(Nanoseconds time, std::uint64_t most) {
    std::size_t count = std::min<std::uint64_t>(room(), most);
    if (count == 0 || time < due_) {
        return;
    }
    const Workload& workload = run_.workload;
    const bool fixed_rate = workload.pacing == Pacing::rate;
    if (fixed_rate) {
        count = std::min(count, static_cast<std::size_t>((time - due_) / interval_ + 1));
    }
    const std::size_t start = (workload.window - count) * request_bytes_;
    if (fixed_rate) {
        // Timed from when each was due, so that a stall counts against all that it held up.
        patch(&requests_[start], count, due_, interval_);
        due_ += interval_ * static_cast<Nanoseconds>(count);
    } else {
        patch(&requests_[start], count, workload.timed ? now() : 0, 0);
    }
    link_->lend(std::string_view{requests_}.substr(start));

    if (replies_per_request_ == 0) {
        confirming_.push_back(count);
    }
    const std::size_t replies = std::max<std::size_t>(count * replies_per_request_, 1);
    in_flight_ += count;
    replies_due_ += replies;
    run_.unanswered += replies;
    run_.sent += count * workload.batch;
}

void Publisher::patch(char* request, std::size_t count, Nanoseconds time, Nanoseconds interval) {
    // Copies, since a store through `request` could change any member for all the compiler knows.
    const std::span<const Destination> destinations = destinations_;
    const std::span<const Slot> slots = slots_;
    const std::size_t request_bytes = request_bytes_;
    const bool stamped = run_.payload.stamped;
    Word* const stamps = stamps_.data();
    std::uint64_t* const sent_to_group = run_.sent_to_group.data();

    std::size_t next = next_destination_;
    for (; count > 0; --count, request += request_bytes, time += interval) {
        for (const Slot slot : slots) {
            const Destination destination = destinations[next];
            next = next + 1 == destinations.size() ? 0 : next + 1;
            ++sent_to_group[destination.group];
            store_word(request + slot.channel_offset, destination.channel);
            if (stamped) {
                Word& stamp = stamps[destination.group];
                store_word(request + slot.stamp_offset, std::exchange(stamp, next_stamp(stamp)));
            }
            if (time != 0) {
                store_word(request + slot.stamp_offset - word_bytes, to_digits(static_cast<Word>(time)));
            }
        }
    }
    next_destination_ = next;
}

/// Replies are all the same, so a read full of them is checked by comparing it with itself, shifted.
std::size_t Publisher::repeats_of_reply(std::string_view input) const {
    if (reply_.empty() || !input.starts_with(reply_)) {
        return 0;
    }
    const std::size_t repeats = input.size() / reply_.size();
    return input.starts_with(input.substr(reply_.size(), (repeats - 1) * reply_.size())) ? repeats : 1;
}

std::size_t Publisher::consume(std::string_view input) {
    std::size_t used = 0;
    std::size_t replies = 0;
    std::size_t reply_start = 0;
    while (used < input.size()) {
        if (const std::size_t repeats = repeats_of_reply(input.substr(used))) {
            replies += repeats;
            reply_start = used += repeats * reply_.size();
            continue;
        }
        const Message message = parse(input.substr(used));
        if (message.kind == Message::Kind::incomplete) {
            break;
        }
        used += message.bytes;
        if (message.kind == Message::Kind::acknowledgement) {
            // The first of a read may have begun in the read before. Confirmations have pings between them.
            if (++replies > 1 && replies_per_request_ > 0) {
                reply_ = input.substr(reply_start, used - reply_start);
            }
            reply_start = used;
        }
    }
    acknowledge(replies);
    return used;
}

void Publisher::acknowledge(std::size_t replies) {
    if (replies > replies_due_) {
        throw std::runtime_error{"the server acknowledged more than was sent"};
    }
    const std::size_t were_in_flight = in_flight_;
    replies_due_ -= replies;
    run_.unanswered -= replies;
    if (replies_per_request_ > 0) {
        in_flight_ = (replies_due_ + replies_per_request_ - 1) / replies_per_request_;
    }
    for (; confirming_.size() > replies_due_; confirming_.pop_front()) {
        in_flight_ -= confirming_.front();
    }
    window_ = std::min(run_.workload.window, window_ + were_in_flight - in_flight_);
    if (run_.workload.pacing == Pacing::sleep && replies > 0) {
        due_ = now() + interval_;
    }
}

} // namespace notifyd::bench
