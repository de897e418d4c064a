#pragma once

// The messages of the extended protocol, but for Sync and Flush. Each takes the message's body.

#include "daemon/broker/client.hpp"

namespace notifyd::broker {

void run_parse(Client& client, std::string_view body);
void run_bind(Client& client, std::string_view body);
void run_describe(Client& client, std::string_view body);
void run_close(Client& client, std::string_view body);
/// After a pause, it is called again with the same message.
bool run_execute(Client& client, std::string_view body);

} // namespace notifyd::broker
