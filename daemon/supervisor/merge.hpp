#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

namespace notifyd::supervisor {

/// The results of `clients` and `channels`, from each worker's share.
[[nodiscard]] nlohmann::json merge_clients(std::vector<nlohmann::json> shares, std::size_t limit);

/// `filter` holds the command's arguments. The shares are unfiltered, since the channel that explains an
/// unheard one is by definition not the one asked for.
[[nodiscard]] nlohmann::json merge_channels(std::vector<nlohmann::json> shares, const nlohmann::json& filter,
                                            std::size_t limit);

} // namespace notifyd::supervisor
