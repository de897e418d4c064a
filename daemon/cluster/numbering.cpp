#include "daemon/cluster/numbering.hpp"

#include "config/config.hpp"
#include "libcore/base/random.hpp"
#include "protocol/pg/wire.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::cluster {
namespace {

static_assert(Numbering::mask_number > config::max_node_number);

std::uint32_t least_recent_number(std::span<const Peer> known) {
    std::array<std::int64_t, 256> heard_ns{};
    for (const Peer& peer : known) {
        heard_ns[peer.node.number] = std::max(heard_ns[peer.node.number], peer.heard_ns);
    }
    const std::uint64_t first = random_value<std::uint32_t>();
    std::uint64_t best = first % config::max_node_number + 1;
    for (std::uint64_t step = 1; step < config::max_node_number; ++step) {
        const std::uint64_t number = (first + step) % config::max_node_number + 1;
        best = heard_ns[number] < heard_ns[best] ? number : best;
    }
    return static_cast<std::uint32_t>(best);
}

void take_number(queue::Queue& queue, Shared& shared, std::uint32_t number) {
    shared.numbers_used[number].store(true);
    queue.header().node_number.store(number);
}

bool has_had_sessions(const queue::Queue& queue) {
    for (unsigned worker = 0; worker < queue.workers(); ++worker) {
        if (queue.slot(worker).sessions_started.load() != 0) {
            return true;
        }
    }
    return false;
}

} // namespace

void Numbering::start(queue::Queue& queue, Shared& shared, std::uint64_t number) {
    take_number(queue, shared, number != 0 ? static_cast<std::uint32_t>(number) : least_recent_number({}));
}

Node Numbering::self() const {
    return {shared_.id, shared_.started_us, static_cast<std::uint8_t>(queue_.header().node_number.load())};
}

bool Numbering::meet(const Node& other, std::span<const Peer> known) {
    const Node own = self();
    if (other.number != own.number) {
        return false;
    }
    if (std::tie(other.started_us, other.id) < std::tie(own.started_us, own.id)) {
        const std::uint32_t number = least_recent_number(known);
        spdlog::warn("an older node has the number {}; this one is now {}", own.number, number);
        take_number(queue_, shared_, number);
        // A worker counts a session and then loads the number, so it sees the new one or we see its count.
        shared_.numbers_used[own.number].store(number == own.number || has_had_sessions(queue_));
    }
    return true;
}

void Numbering::mask_senders(std::span<char> frames) const {
    for (std::size_t at = 0; at < frames.size(); at += pg::frame_bytes(&frames[at])) {
        char* const sender = &frames[at + pg::header_bytes];
        const std::uint32_t id = pg::load_u32(sender);
        if (shared_.numbers_used[id >> queue::local_id_bits & mask_number].load(std::memory_order_relaxed)) {
            pg::store_u32(sender, id | mask_number << queue::local_id_bits);
        }
    }
}

} // namespace notifyd::cluster
