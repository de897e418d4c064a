#include "daemon/cluster/sender.hpp"

#include "protocol/cluster/parcel.hpp"

namespace notifyd::cluster {
namespace {

/// NATS's cost is mostly per message. So beyond a few in flight, data waits until it fills one.
constexpr std::size_t small_in_flight = 2;
constexpr std::size_t most_in_flight = 32;
constexpr std::size_t largest_message_bytes = 256 << 10;

std::string empty_message(const Envelope& envelope) {
    std::string message(envelope_bytes, '\0');
    write_envelope(envelope, message.data());
    return message;
}

} // namespace

std::string Sender::greeting(const Outbox& outbox, const Node& node) {
    const std::uint64_t start = outbox.now().settled;
    return empty_message({.node = node,
                          .greeting = true,
                          .lost = outbox.now().lost,
                          .settled = start,
                          .offset = start,
                          .boundary = start});
}

Sender::Sender(Outbox& outbox, std::size_t max_message_bytes)
    : outbox_{outbox}, max_data_bytes_{std::min(max_message_bytes, largest_message_bytes) - envelope_bytes},
      settled_{outbox.now().settled}, offset_{settled_}, last_boundary_{settled_}, next_boundary_{settled_} {}

std::optional<Sender::Message> Sender::next(const Node& node, bool announce) {
    follow_loss();
    const std::uint64_t waiting = outbox_.now().end - offset_;
    const bool due = waiting != 0 || announce || (outbox_.now().lost && in_flight_.empty());
    if (!due || in_flight_.size() >= (waiting < max_data_bytes_ ? small_in_flight : most_in_flight)) {
        return std::nullopt;
    }
    std::string message = empty_message({.node = node,
                                         .lost = outbox_.now().lost,
                                         .settled = settled_,
                                         .offset = offset_,
                                         .boundary = next_boundary_});
    add_data(message);
    in_flight_.push_back({next_serial_, last_boundary_});
    return Message{next_serial_++, std::move(message)};
}

void Sender::add_data(std::string& message) {
    const std::uint64_t waiting = outbox_.now().end - offset_;
    // The further bytes show the length of a parcel that starts just before the limit.
    const std::size_t read_bytes = std::min(waiting, max_data_bytes_ + parcel_header_bytes);
    message.resize(envelope_bytes + read_bytes);
    outbox_.read(offset_, std::span{message}.subspan(envelope_bytes));

    const std::string_view data = std::string_view{message}.substr(envelope_bytes);
    std::uint64_t end = offset_ + std::min(waiting, max_data_bytes_);
    while (next_boundary_ < end) {
        last_boundary_ = next_boundary_;
        next_boundary_ += parcel_bytes(data.substr(next_boundary_ - offset_)).value_or(waiting);
    }
    if (next_boundary_ == end || last_boundary_ > offset_) {
        // Ending between parcels, where that is possible, spares readers a copy.
        end = last_boundary_ = next_boundary_ = next_boundary_ == end ? end : last_boundary_;
    }
    message.resize(envelope_bytes + (end - offset_));
    offset_ = end;
}

bool Sender::acknowledge(std::uint64_t serial, std::uint64_t stream_sequence) {
    follow_loss();
    if (in_flight_.empty() || serial < in_flight_.front().serial) {
        return true; // From before a loss.
    }
    if (serial != in_flight_.front().serial || stream_sequence <= last_sequence_) {
        return false;
    }
    last_sequence_ = stream_sequence;
    settled_ = in_flight_.front().boundary;
    in_flight_.pop_front();
    outbox_.settle(settled_);
    return true;
}

void Sender::follow_loss() {
    if (outbox_.now().settled != settled_) {
        settled_ = offset_ = last_boundary_ = next_boundary_ = outbox_.now().settled;
        in_flight_.clear();
    }
}

} // namespace notifyd::cluster
