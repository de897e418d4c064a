#include "clients/bench/listener.hpp"

#include <fmt/format.h>

namespace notifyd::bench {

Listener::Listener(Run& run, std::unique_ptr<Link> link, std::size_t group)
    : Client{run, std::move(link)}, group_{group} {
    for (std::size_t publisher = 0; publisher < run.workload.publishers; ++publisher) {
        expected_.push_back(first_stamp(publisher));
    }
}

std::size_t Listener::consume(std::string_view input) {
    const Nanoseconds time = run_.workload.timed ? now() : 0;
    std::string_view rest = input;
    while (true) {
        rest.remove_prefix(take_alike(rest, time));
        const Message message = rest.empty() ? Message{} : parse(rest);
        if (message.kind == Message::Kind::incomplete) {
            return input.size() - rest.size();
        }
        if (message.kind == Message::Kind::delivery) {
            learn(rest, message);
        } else {
            rest.remove_prefix(message.bytes);
        }
    }
}

void Listener::learn(std::string_view input, const Message& delivery) {
    const Payload& sent = run_.payload;
    std::string_view payload = delivery.payload;
    if (run_.workload.positions) {
        payload.remove_prefix(payload.find(' ') + 1);
    }
    if (payload.size() != sent.text.size() ||
        !payload.substr(sent.varied_bytes)
             .starts_with(sent.text.substr(sent.varied_bytes, sent.fixed_bytes - sent.varied_bytes))) {
        throw std::runtime_error{"a listener received a payload that was not sent"};
    }
    layout_ = {.bytes = delivery.bytes,
               .stamp_offset = static_cast<std::size_t>(payload.end() - input.begin()) - sent.stamp_from_end};
    std::memset(&layout_.signature_mask, 0xff, delivery.signature_bytes);
    layout_.signature = load_word(&input.front()) & layout_.signature_mask;
}

std::size_t Listener::take_alike(std::string_view input, Nanoseconds time) {
    // Copies that the compiler can keep in registers.
    const Layout layout = layout_;
    const std::span<Word> expected = expected_;
    const bool stamped = run_.payload.stamped;

    std::size_t used = 0;
    std::uint64_t count = 0;
    for (; input.size() - used >= layout.bytes; used += layout.bytes, ++count) {
        const char* const delivery = input.data() + used;
        if ((load_word(delivery) & layout.signature_mask) != layout.signature) [[unlikely]] {
            break;
        }
        if (!stamped) [[unlikely]] {
            continue;
        }
        const Word stamp = load_word(delivery + layout.stamp_offset);
        const std::size_t publisher = publisher_of(stamp);
        if (publisher >= expected.size() || expected[publisher] != stamp) [[unlikely]] {
            throw_unexpected(stamp);
        }
        expected[publisher] = next_stamp(stamp);
        if (time != 0) {
            run_.latencies.record(time_since(load_word(delivery + layout.stamp_offset - word_bytes), time));
        }
    }
    received_ += count;
    run_.received += count;
    return used;
}

void Listener::throw_unexpected(Word stamp) const {
    const std::size_t publisher = publisher_of(stamp);
    if (publisher >= expected_.size()) {
        throw std::runtime_error{"a listener received a notification from an unknown publisher"};
    }
    throw std::runtime_error{
        fmt::format("a delivery is missing or out of order: expected number {} from publisher {}, but got {}",
                    sequence_of(expected_[publisher]), publisher, sequence_of(stamp))};
}

void Churner::queue_next() {
    const std::string channel = channel_name(NameKind::churning, run_.churned++);
    for (const Request& request : {run_.driver.listen({&channel, 1}), run_.driver.unlisten(channel)}) {
        link_->queue(request.bytes);
        replies_due_ += request.replies;
    }
}

std::size_t Churner::consume(std::string_view input) {
    std::size_t used = 0;
    for (Message message; (message = parse(input.substr(used))).bytes > 0; used += message.bytes) {
        if (message.kind == Message::Kind::acknowledgement && --replies_due_ == 0) {
            queue_next();
        }
    }
    return used;
}

} // namespace notifyd::bench
