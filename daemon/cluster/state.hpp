#pragma once

#include "daemon/cluster/durable.hpp"
#include "libcore/os/shared_memory.hpp"
#include "libcore/os/unlinked_file.hpp"
#include "libcore/queue/measures.hpp"
#include "protocol/cluster/envelope.hpp"

#include <span>

namespace notifyd::cluster {

/// This node's outgoing bytes, by offset: settled <= end. Those from `memory_start` on are in memory,
/// and the unsettled ones before it are in the file.
struct Outgoing {
    queue::Position collected; ///< Commits before this have become parcels.
    std::uint64_t settled = 0;
    std::uint64_t file_start = 0; ///< The offset of the file's first byte.
    std::uint64_t memory_start = 0;
    std::uint64_t end = 0;
    bool lost = false; ///< Bytes were given up, and NATS has not yet stored a message that says so.
};

/// A message of the stream. Its time tells it from one with the same number in a recreated stream.
struct Cursor {
    std::uint64_t sequence = 0;
    std::int64_t time_ns = 0; ///< By NATS's clock; zero until the first connection.
};

/// Another node, as heard on the stream.
struct Peer {
    Node node;
    std::uint64_t expected = 0; ///< The offset of its first parcel that is not yet in the queue.
    /// We began to read it here, after bytes that may not have been stored. Zero once they are settled.
    std::uint64_t joined_at = 0;
    std::int64_t heard_ns = 0;
};

struct Incoming {
    Cursor cursor; ///< Nothing up to here need be read again.
    std::size_t peer_count = 0;
    /// Room for every node number, and as many runs that have ended. The longest silent makes way.
    std::array<Peer, 512> peer_slots;

    std::span<Peer> peers() { return {peer_slots.data(), peer_count}; }
    std::span<const Peer> peers() const { return {peer_slots.data(), peer_count}; }
};

enum class Event : std::size_t { connects, messages_sent, messages_received, messages_refused, gaps, losses };
inline constexpr std::array event_names{
    "connects_total",         "messages_sent_total", "messages_received_total",
    "messages_refused_total", "gaps_total",          "losses_total"};

/// Writer: the helper. It outlives the helper, and ends with the daemon.
struct Shared {
    std::uint64_t id;
    std::uint64_t started_us;
    std::int64_t started_monotonic_ns;
    Durable<Outgoing> outgoing;
    Durable<Incoming> incoming;
    std::array<std::atomic<bool>, 256> numbers_used; ///< Sessions here may have ids with these.
    queue::Measures<Event, event_names.size()> events;
};

/// What the supervisor makes before it forks, and holds for each helper in turn.
class State {
public:
    /// Outgoing bytes past `memory_bytes` go to a file in `directory`.
    State(std::size_t memory_bytes, const std::string& directory);

    Shared& shared() const { return *shared_; }
    const os::UnlinkedFile& file() const { return file_; }
    std::size_t memory_bytes() const { return memory_.ring_bytes(); }
    /// memory_bytes() from here are contiguous.
    char* memory_at(std::uint64_t offset) const { return memory_.ring() + offset % memory_bytes(); }

private:
    os::SharedMemory memory_;
    Shared* shared_;
    os::UnlinkedFile file_;
};

} // namespace notifyd::cluster
