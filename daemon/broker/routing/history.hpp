#pragma once

#include "libcore/queue/reader.hpp"
#include "libcore/queue/token.hpp"

namespace notifyd::routing {

/// Reads a position that a client gave. Throws 22023 if it is not one, and NF001 if it is from another
/// run of the daemon or plainly too old. It holds nothing.
queue::Token parse_position(const queue::Queue& queue, std::string_view database, std::string_view text);

/// Pins the history after a parsed position, and proves that it lies between two frames.
/// Throws as parse_position() does.
void pin_position(const queue::Queue& queue, queue::Reader& reader, std::string_view database,
                  const queue::Token& token);

} // namespace notifyd::routing
