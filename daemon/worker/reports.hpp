#pragma once

#include "daemon/broker/broker.hpp"

#include <nlohmann/json_fwd.hpp>

namespace notifyd::worker {

/// This worker's part of the answer to a command of the control socket.
nlohmann::json answer(broker::Broker& broker, std::string_view command, const nlohmann::json& arguments);

} // namespace notifyd::worker
