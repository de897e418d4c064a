#pragma once

#include "daemon/broker/client.hpp"

namespace notifyd::broker {

/// Runs a Query message, up to but not including its ReadyForQuery. After a pause, it is called
/// again with the same message, which may have moved.
bool run_simple_query(Client& client, std::string_view body);

} // namespace notifyd::broker
