#pragma once

// What workers and relays tell each other, through the supervisor's "forward".
//
//   relay_asks {list}      to a relay
//   relay_answers {list}   to a worker
//   relay_outage           to all workers, only so that they look at the relay's era

#include "daemon/relay/leases.hpp"
#include "libcore/queue/queue.hpp"

#include <nlohmann/json.hpp>

namespace notifyd::relay {

/// A relay adds one to this when it starts, and when it loses its upstream. Either voids its grants.
/// It is in shared memory because a message could be overtaken by the gap that the relay appends next.
inline std::atomic<std::uint32_t>& era_of(const queue::Queue& queue, unsigned relay_index) {
    return queue.slot(relay_index).sessions_started;
}

inline nlohmann::json forward(nlohmann::json to, const char* type, nlohmann::json list = {}) {
    return {
        {"type", "forward"}, {"to", std::move(to)}, {"message", {{"type", type}, {"list", std::move(list)}}}};
}

inline void to_json(nlohmann::json& row, const Ask& ask) {
    row = nlohmann::json::array({ask.channel, ask.ticket});
}
inline void from_json(const nlohmann::json& row, Ask& ask) {
    ask = {row.at(0), row.at(1)};
}

inline void to_json(nlohmann::json& row, const Answer& answer) {
    row = nlohmann::json::array({answer.channel, answer.ticket, answer.since.bytes(), answer.refusal});
}
inline void from_json(const nlohmann::json& row, Answer& answer) {
    answer = {row.at(0), row.at(1), queue::Position{row.at(2).get<std::uint64_t>()}, row.at(3)};
}

} // namespace notifyd::relay
