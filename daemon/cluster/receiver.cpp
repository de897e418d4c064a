#include "daemon/cluster/receiver.hpp"

#include "libcore/os/clock.hpp"

#include <algorithm>
#include <spdlog/spdlog.h>

namespace notifyd::cluster {
namespace {

/// A sender that is silent for this long has lost its connection, and will start its parcel again.
constexpr std::int64_t partial_life_ns = 60'000'000'000;
/// More than the gaps that one step can add.
constexpr std::size_t gap_bytes = 2048;

constexpr std::string_view too_large = "sent commits too large for this node's queue_bytes";
constexpr std::string_view gave_up = "gave up commits that it could not forward (its log says why)";

} // namespace

Receiver::Receiver(const queue::Member& member, Shared& shared, Numbering& numbering)
    : shared_{shared}, numbering_{numbering}, intake_{member, shared, numbering},
      incoming_{shared.incoming.get()}, cursor_{incoming_.cursor} {}

void Receiver::start_after(Cursor cursor, bool missed_some) {
    cursor_ = cursor;
    if (missed_some) {
        lose_stream("the cluster's stream dropped messages before this node first reached NATS (retention)");
    }
}

bool Receiver::take(Cursor at, std::string_view message) {
    if (!intake_.has_room_for(gap_bytes)) {
        return false;
    }
    if (!check_continuity(at)) {
        return true;
    }
    const auto decoded = decode_envelope(message);
    if (const auto* const malformed = std::get_if<Malformed>(&decoded)) {
        refuse(at, malformed->why);
        if (malformed->why == other_version.why && message.size() > envelope_bytes &&
            !std::exchange(met_other_version_, true)) {
            intake_.add_gap("a node of the cluster sent commits in the format of another version of notifyd");
        }
    } else if (const auto& envelope = std::get<Envelope>(decoded); envelope.node.id != shared_.id) {
        Peer& peer = find_or_add(envelope);
        peer.node = envelope.node;
        peer.heard_ns = at.time_ns;
        announce_ |= numbering_.meet(peer.node, incoming_.peers()) || envelope.greeting;
        check_offsets(peer, envelope);
        if (!assemble(peer, envelope)) {
            return false;
        }
        shared_.events.add(Event::messages_received);
    }
    cursor_ = at;
    return true;
}

/// Returns whether the message is new.
bool Receiver::check_continuity(Cursor at) {
    if (at.sequence <= cursor_.sequence && at.time_ns <= cursor_.time_ns) {
        return false;
    }
    if (at.sequence != cursor_.sequence + 1) {
        lose_stream(at.sequence <= cursor_.sequence
                        ? "the cluster's stream was recreated, or NATS lost its end"
                        : "the cluster's stream dropped messages before this node read them (retention)");
        cursor_ = {at.sequence - 1, at.time_ns};
    }
    return true;
}

/// One gap covers every node's share, so each is then taken up afresh.
void Receiver::lose_stream(std::string_view reason) {
    intake_.add_gap(reason);
    incoming_.peer_count = 0;
    partials_.clear();
}

Peer& Receiver::find_or_add(const Envelope& envelope) {
    const std::span<Peer> peers = incoming_.peers();
    if (const auto found =
            std::ranges::find(peers, envelope.node.id, [](auto& peer) { return peer.node.id; });
        found != peers.end()) {
        return *found;
    }
    Peer& peer = peers.size() < incoming_.peer_slots.size()
                     ? incoming_.peer_slots[incoming_.peer_count++]
                     : *std::ranges::min_element(peers, {}, &Peer::heard_ns);
    partials_.erase(peer.node.id);
    peer = {.node = envelope.node, .expected = envelope.boundary, .joined_at = envelope.offset};
    if (envelope.lost) {
        lose_commits(peer, gave_up);
    }
    return peer;
}

void Receiver::check_offsets(Peer& peer, const Envelope& envelope) {
    if (envelope.offset < peer.joined_at) {
        // We cannot tell whether the first copy was stored before we began, or not at all.
        lose_commits(peer, "had to send commits again just as this node began to read it");
        peer.joined_at = 0;
    } else if (envelope.settled > peer.expected) {
        lose_commits(peer, envelope.lost ? gave_up : "has commits missing from the cluster's stream");
        peer.expected = envelope.settled;
        partials_.erase(peer.node.id);
    }
    if (envelope.settled >= peer.joined_at) {
        peer.joined_at = 0;
    }
}

bool Receiver::assemble(Peer& peer, const Envelope& envelope) {
    const auto found = partials_.find(peer.node.id);
    const std::uint64_t have = peer.expected + (found == partials_.end() ? 0 : found->second.bytes.size());
    if (envelope.offset > have) {
        return true; // Ahead of a message that NATS did not store. Both will come again.
    }
    std::string_view bytes = envelope.data.substr(std::min(have - envelope.offset, envelope.data.size()));
    if (found == partials_.end()) {
        if (!unpack(peer, bytes)) {
            return false;
        }
        if (!bytes.empty()) {
            partials_.emplace(peer.node.id, Partial{.before = cursor_}).first->second.bytes.append(bytes);
        }
        return true;
    }
    Partial& partial = found->second;
    partial.bytes.append(bytes);
    bytes = partial.bytes.view();
    const bool done = unpack(peer, bytes);
    if (bytes.empty()) {
        partials_.erase(found);
    } else if (bytes.size() != partial.bytes.size()) {
        partial.bytes.consume(partial.bytes.size() - bytes.size());
        partial.before = cursor_;
    }
    return done;
}

/// Takes whole parcels off the front of `bytes`. Returns false if the intake filled first.
bool Receiver::unpack(Peer& peer, std::string_view& bytes) {
    while (const std::optional<std::uint64_t> size = parcel_bytes(bytes)) {
        if (!intake_.has_room_for(gap_bytes)) {
            return false;
        }
        if (*size > intake_.max_parcel_bytes()) {
            lose_commits(peer, too_large); // The rest of it is passed over as it comes.
        } else if (*size > bytes.size()) {
            break;
        } else if (!take_parcel(peer, bytes.substr(0, *size))) {
            return false;
        }
        peer.expected += *size;
        bytes.remove_prefix(std::min(*size, bytes.size()));
    }
    return true;
}

bool Receiver::take_parcel(const Peer& peer, std::string_view parcel) {
    const std::optional<Malformed> malformed = reader_.read(parcel, intake_.max_parcel_bytes());
    if (malformed && malformed->why != ParcelReader::too_large.why) {
        shared_.events.add(Event::messages_refused);
        lose_commits(peer, fmt::format("sent commits that cannot be read ({})", malformed->why));
        return true;
    }
    const std::size_t needed = Intake::queue_bytes_of(reader_.runs());
    if (malformed || needed > intake_.max_parcel_bytes()) {
        lose_commits(peer, too_large);
    } else if (intake_.has_room_for(needed)) {
        intake_.add(reader_.runs());
    } else {
        return false;
    }
    return true;
}

void Receiver::lose_commits(const Peer& peer, std::string_view cause) {
    intake_.add_gap(fmt::format("node {} of the cluster {}", peer.node.number, cause));
}

void Receiver::refuse(Cursor at, std::string_view why) {
    shared_.events.add(Event::messages_refused);
    if (const std::int64_t now_ms = os::coarse_ms(); now_ms - 10'000 > refusal_logged_ms_) {
        refusal_logged_ms_ = now_ms;
        spdlog::error("refused message {} of the stream: {}", at.sequence, why);
    }
}

bool Receiver::commit() {
    met_other_version_ = false;
    drop_stale_partials();
    incoming_.cursor = cursor_;
    for (const auto& [id, partial] : partials_) {
        if (partial.before.sequence < incoming_.cursor.sequence) {
            incoming_.cursor = partial.before;
        }
    }
    return intake_.commit(incoming_);
}

void Receiver::drop_stale_partials() {
    for (const Peer& peer : partials_.empty() ? std::span<Peer>{} : incoming_.peers()) {
        if (cursor_.time_ns - peer.heard_ns > partial_life_ns) {
            partials_.erase(peer.node.id);
        }
    }
}

std::size_t Receiver::count_peers(std::int64_t period_ns) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        incoming_.peers(), [&](const Peer& peer) { return cursor_.time_ns - peer.heard_ns < period_ns; }));
}

} // namespace notifyd::cluster
