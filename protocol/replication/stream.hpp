#pragma once

// The content of CopyData in PostgreSQL's logical replication protocol, with version 1 of pgoutput.
// Times are the server's, in microseconds since 2000.

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

namespace notifyd::replication {

/// A position in the write-ahead log.
using Lsn = std::uint64_t;

struct Keepalive {
    Lsn sent_to;
    bool wants_reply;
};

/// From pg_logical_emit_message. A transactional one is sent only once it has committed.
struct Message {
    bool transactional;
    std::string_view prefix;
    std::string_view content;
};

struct Commit {
    Lsn end;
    std::int64_t committed_us;
    std::int64_t sent_us;
};

/// The start of a transaction, a row, a description of a table, and the like.
struct Other {};

using Event = std::variant<Keepalive, Message, Commit, Other>;

/// The result points into `copy_data`. Throws 08P01 if that is malformed.
[[nodiscard]] Event decode(std::string_view copy_data);

/// A standby status update, which lets the server forget all before `done_to`.
[[nodiscard]] std::string encode_status(Lsn done_to, std::int64_t unix_time_us, bool wants_reply);

} // namespace notifyd::replication
