#pragma once

#include "daemon/broker/client.hpp"

namespace notifyd::broker {

/// When the settings that end a session will end it: idle_session_timeout,
/// idle_in_transaction_session_timeout and transaction_timeout.
class Timeouts {
public:
    /// After each stretch of work. `awaits_request` says whether the next move is the client's.
    void restart(Client& client, bool awaits_request);

    /// On the coarse clock; 0 for never.
    std::int64_t deadline_ms() const { return deadline_ms_; }
    Error reason() const;

private:
    void time_transaction(Client& client, std::int64_t now_ms);
    void limit(std::int64_t from_ms, std::int64_t timeout_ms, SqlState state, std::string_view name);

    std::int64_t deadline_ms_ = 0;
    SqlState state_ = sqlstate::idle_session_timeout;
    std::string_view name_;
    std::int64_t transaction_start_us_ = 0; ///< Only tells transactions apart: that clock can be set.
    std::int64_t transaction_timed_from_ms_ = 0;
};

} // namespace notifyd::broker
