#pragma once

#include "clients/bench/client.hpp"

#include <deque>

namespace notifyd::bench {

/// Holds a whole window of requests, built once. Sending patches some in place and lends them to the link.
class Publisher final : public Client {
public:
    /// `id` is unique among the publishers that use these destinations.
    Publisher(Run& run, std::unique_ptr<Link> link, std::size_t id,
              std::span<const Destination> destinations);

    /// For Pacing::sleep and Pacing::rate.
    void schedule(Nanoseconds first, Nanoseconds interval);
    /// When `publish` will have something to do, if the server stays silent until then.
    Nanoseconds next_due() const { return room() > 0 ? due_ : INT64_MAX; }
    /// Lends the link the transactions that are due and fit the window, `most` of them at most.
    void publish(Nanoseconds time, std::uint64_t most);

    std::size_t consume(std::string_view input) override;

private:
    struct Slot {
        std::size_t channel_offset, stamp_offset;
    };

    std::size_t room() const { return link_->flushed() ? window_ - in_flight_ : 0; }
    void patch(char* request, std::size_t count, Nanoseconds time, Nanoseconds interval);
    void acknowledge(std::size_t replies);
    std::size_t repeats_of_reply(std::string_view input) const;

    std::span<const Destination> destinations_;
    std::size_t next_destination_;
    std::vector<Word> stamps_; ///< The next for each group.

    std::string requests_; ///< Ends with the driver's confirmation, so the last requests are the ones sent.
    std::size_t request_bytes_;
    std::size_t replies_per_request_;
    std::vector<Slot> slots_;

    /// In a run of fixed length it starts at one, and doubles with each round trip. A slow server would
    /// otherwise take minutes over the first window.
    std::size_t window_;
    std::size_t in_flight_ = 0;
    std::size_t replies_due_ = 0;
    std::deque<std::size_t> confirming_; ///< The size of each write, where one reply confirms it all.
    std::string reply_;                  ///< All the bytes from the end of one reply to the end of the next.

    Nanoseconds due_ = 0;
    Nanoseconds interval_ = 0;
};

} // namespace notifyd::bench
