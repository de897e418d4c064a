#pragma once

// Every limit on SQL. Passing one on depth is SQLSTATE 54001, on columns 54011, on arguments 54023
// (all as in PostgreSQL), and any other 54000.

#include <cstddef>
#include <cstdint>

namespace notifyd::sql::limits {

inline constexpr std::size_t identifier_bytes = 63;
inline constexpr std::size_t statements = 1'000'000;  ///< In one query string.
inline constexpr std::size_t tokens = 8'000'000;      ///< In one query string.
inline constexpr std::size_t tree_bytes = 256 << 20;  ///< Of one parsed query string.
inline constexpr std::size_t notices = 10'000;        ///< Of identifiers cut, in one query string.
inline constexpr std::size_t foreign_queries = 1'000; ///< Catalog or out of scope, in one query string.
inline constexpr std::size_t expressions = 200'000;   ///< Values and operations in one statement.
inline constexpr std::size_t depth = 1'000;           ///< Of an expression or a JSON value.
inline constexpr std::size_t columns = 1'664;
inline constexpr std::size_t arguments = 100;
inline constexpr std::size_t parameters = 65'535;

inline constexpr std::size_t value_bytes = 32 << 20;
inline constexpr std::uint64_t rows = 4'000'000'000;

/// Work is counted in bytes read or allocated, so it bounds memory as well as time.
inline constexpr std::size_t row_work = 160 << 20;
inline constexpr std::uint64_t statement_work = std::uint64_t{1} << 40;
inline constexpr std::size_t slice_work = 2 << 20; ///< Between chances for the session to yield.
inline constexpr std::size_t operation_work = 64;  ///< What one call or row counts as.
inline constexpr std::size_t parsing_weight = 8;   ///< What a byte counts as when it is looked at singly.

inline constexpr std::size_t custom_settings = 256;
inline constexpr std::size_t setting_bytes = 64 << 10;
inline constexpr std::size_t setting_undo_bytes = 64 << 20; ///< Of SETs in one transaction.

} // namespace notifyd::sql::limits
