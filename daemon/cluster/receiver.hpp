#pragma once

#include "daemon/cluster/intake.hpp"

#include <map>

namespace notifyd::cluster {

/// Turns the stream's messages into each other node's parcels: in order, once, and whole. Where it cannot,
/// it tells the listeners. Taking a message again does no harm, which is how it recovers from anything.
class Receiver {
public:
    Receiver(const queue::Member& member, Shared& shared, Numbering& numbering);

    /// The last message taken.
    Cursor cursor() const { return cursor_; }
    /// Before the first message ever: where this node's part of the stream begins.
    void start_after(Cursor cursor, bool missed_some);

    /// Messages come in the stream's order. Returns false if commit() must come first, and then the same
    /// message again.
    [[nodiscard]] bool take(Cursor at, std::string_view message);
    /// Returns false if the ring lacks room.
    [[nodiscard]] bool commit();

    /// Whether another node has needed to hear of this one, since the last call.
    bool take_wish_to_announce() { return std::exchange(announce_, false); }
    bool wishes_to_announce() const { return announce_; }
    /// Those heard within `period_ns` of the last message.
    std::size_t count_peers(std::int64_t period_ns) const;

private:
    /// The start of a parcel, from its sender's `expected`. A successor must read it again.
    struct Partial {
        Buffer bytes;
        Cursor before;
    };

    bool check_continuity(Cursor at);
    void lose_stream(std::string_view reason);
    Peer& find_or_add(const Envelope& envelope);
    void check_offsets(Peer& peer, const Envelope& envelope);
    bool assemble(Peer& peer, const Envelope& envelope);
    bool unpack(Peer& peer, std::string_view& bytes);
    bool take_parcel(const Peer& peer, std::string_view parcel);
    void lose_commits(const Peer& peer, std::string_view cause);
    void refuse(Cursor at, std::string_view why);
    void drop_stale_partials();

    Shared& shared_;
    Numbering& numbering_;
    Intake intake_;
    Incoming incoming_;
    Cursor cursor_;
    std::map<std::uint64_t, Partial> partials_; ///< By node id.
    ParcelReader reader_;
    std::int64_t refusal_logged_ms_ = INT64_MIN;
    bool announce_ = false;
    bool met_other_version_ = false; ///< Since the last commit(): one gap covers a whole append.
};

} // namespace notifyd::cluster
