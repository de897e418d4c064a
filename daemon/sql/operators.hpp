#pragma once

// What operators and casts do. The binder has converted their operands already.

#include "daemon/sql/node.hpp"

namespace notifyd::sql {

/// Each allows what those before it allow.
enum class Coercion { implicit, assignment, cast };

bool can_convert(const Type& from, const Type& to, Coercion coercion);

Value convert(const Call& call);
Value concatenate(const Call& call);
Value add(const Call& call);
Value subtract(const Call& call);
Value negate(const Call& call);
Value is_null(const Call& call);
Value is_not_null(const Call& call);
/// Null if the symbol is not that of a comparison.
Implementation find_comparison(std::string_view symbol);

} // namespace notifyd::sql
