#pragma once

// Integers and float8; and numeric, which is kept as text and has no arithmetic.

#include "daemon/sql/types.hpp"

namespace notifyd::sql {

inline bool is_integer(const Type& candidate) {
    return candidate.rank > 0 && candidate.rank <= type::int8.rank;
}

/// A literal's type is the first of integer, bigint and numeric that holds it.
const Type& type_of_literal(std::string_view number);
Value convert_number(Value value, const Type& from, const Type& to, Context& context);
Value add_numbers(const Type& type, Value a, Value b, bool subtract);
Value negate_number(const Type& type, Value value, Context& context);
/// The last `bytes` bytes of `number`, as the wire has them.
std::string_view big_endian(std::int64_t number, std::size_t bytes, Context& context);

} // namespace notifyd::sql
