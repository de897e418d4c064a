#pragma once

#include "clients/bench/client.hpp"

namespace notifyd::bench {

/// Checks that each publisher's notifications arrive in order, with none left out or repeated.
///
/// The deliveries of one run are alike, whatever the server. So the driver parses one, and those
/// that start with the same signature are stepped over by its size: the same loop for every protocol.
class Listener final : public Client {
public:
    Listener(Run& run, std::unique_ptr<Link> link, std::size_t group);

    std::size_t consume(std::string_view input) override;
    std::size_t group() const { return group_; }
    std::uint64_t received() const { return received_; }

private:
    struct Layout {
        std::size_t bytes = SIZE_MAX;
        std::size_t stamp_offset = 0;
        Word signature = 0;
        Word signature_mask = 0;
    };

    void learn(std::string_view input, const Message& delivery);
    std::size_t take_alike(std::string_view input, Nanoseconds time);
    [[noreturn]] void throw_unexpected(Word stamp) const;

    std::size_t group_;
    Layout layout_;
    std::vector<Word> expected_; ///< The next stamp from each publisher.
    std::uint64_t received_ = 0;
};

/// Listens to a quiet channel and unlistens again, over and over.
class Churner final : public Client {
public:
    using Client::Client;

    void queue_next();
    std::size_t consume(std::string_view input) override;

private:
    std::size_t replies_due_ = 0;
};

} // namespace notifyd::bench
