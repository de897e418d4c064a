#pragma once

// The json type keeps its text as it was written, numbers of any size and duplicate keys included,
// and its errors name the token at fault. That is why no JSON library reads it.

#include "daemon/sql/types.hpp"

#include <string>

namespace notifyd::sql {

void check_json(std::string_view text, Context& context);
/// The items of a valid JSON array, as text: strings unquoted, null as NULL, the rest as written.
Value json_array_items(std::string_view text, Context& context);
void append_json(std::string& out, const Type& type, Value value, Context& context);

} // namespace notifyd::sql
