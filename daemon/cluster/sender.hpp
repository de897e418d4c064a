#pragma once

#include "daemon/cluster/outbox.hpp"

#include <deque>

namespace notifyd::cluster {

/// Cuts the outbox into messages for one connection, and settles what NATS acknowledges. After any
/// failure a new Sender sends everything unsettled again: readers drop what they already have, and
/// whatever arrives ahead of a missing message. So order does not rest on NATS's duplicate window.
class Sender {
public:
    struct Message {
        std::uint64_t serial; ///< To be given back with the acknowledgement.
        std::string bytes;
    };

    /// What must be stored before a connection sends anything else, so that readers know where it starts.
    static std::string greeting(const Outbox& outbox, const Node& node);

    Sender(Outbox& outbox, std::size_t max_message_bytes);

    /// None if there is nothing to send, or enough is in flight. With `announce`, even with no data.
    std::optional<Message> next(const Node& node, bool announce);
    /// Returns false if an earlier message has had no answer, or was stored later.
    [[nodiscard]] bool acknowledge(std::uint64_t serial, std::uint64_t stream_sequence);
    bool awaits_answer() const { return !in_flight_.empty(); }

private:
    struct InFlight {
        std::uint64_t serial;
        std::uint64_t boundary; ///< The last start of a parcel that it and its forerunners reach.
    };

    void follow_loss();
    void add_data(std::string& message);

    Outbox& outbox_;
    std::size_t max_data_bytes_;
    std::deque<InFlight> in_flight_;
    std::uint64_t next_serial_ = 0;
    std::uint64_t last_sequence_ = 0;
    std::uint64_t settled_;       ///< As we left it. If the outbox has moved on, it gave bytes up.
    std::uint64_t offset_;        ///< Of the next byte to send.
    std::uint64_t last_boundary_; ///< The starts of parcels around offset_; both equal it, or neither.
    std::uint64_t next_boundary_;
};

} // namespace notifyd::cluster
