#pragma once

// The limits that are not settings. docs/guarantees.md lists them with their SQLSTATEs.

#include <cstddef>
#include <cstdint>

namespace notifyd::broker::limits {

inline constexpr std::size_t login_message_bytes = 65'535;
/// Or twice the largest commit, if that is more: quoting can double a payload.
inline constexpr std::size_t message_bytes = 32 << 20;

inline constexpr std::size_t prepared_statements = 100'000;
inline constexpr std::size_t portals = 10'000;
inline constexpr std::size_t savepoints = 1'000'000;
/// For a session's prepared statements, and again for its portals.
inline constexpr std::size_t statement_bytes = 256 << 20;
/// For all that a worker holds for its clients: input, replies, statements and open transactions.
inline constexpr std::size_t worker_bytes = 1 << 30;

/// A session with this much unsent is not served until its client reads.
inline constexpr std::size_t outbox_bytes = 128 << 10;
/// How long a session may keep its worker before the others get a turn.
inline constexpr std::int64_t time_slice_ms = 5;

} // namespace notifyd::broker::limits
