#include "daemon/broker/timeouts.hpp"

#include "daemon/broker/sql_host.hpp"

#include <fmt/format.h>

namespace notifyd::broker {

void Timeouts::restart(Client& client, bool awaits_request) {
    const std::int64_t now_ms = os::coarse_ms();
    deadline_ms_ = 0;
    if (client.state != TransactionState::none) {
        time_transaction(client, now_ms);
    }
    if (awaits_request && client.state == TransactionState::none) {
        limit(now_ms, client.settings.milliseconds("idle_session_timeout"), sqlstate::idle_session_timeout,
              "idle-session");
    } else if (awaits_request && client.state >= TransactionState::block) {
        limit(now_ms, client.settings.milliseconds("idle_in_transaction_session_timeout"),
              sqlstate::idle_in_transaction_session_timeout, "idle-in-transaction");
    }
}

/// A timeout that is set inside a transaction counts from then.
void Timeouts::time_transaction(Client& client, std::int64_t now_ms) {
    const std::int64_t timeout_ms = client.settings.milliseconds("transaction_timeout");
    const std::int64_t start_us = timeout_ms == 0 ? 0 : SqlHost{client}.transaction_start_us();
    if (std::exchange(transaction_start_us_, start_us) != start_us) {
        transaction_timed_from_ms_ = now_ms;
    }
    limit(transaction_timed_from_ms_, timeout_ms, sqlstate::transaction_timeout, "transaction");
}

void Timeouts::limit(std::int64_t from_ms, std::int64_t timeout_ms, SqlState state, std::string_view name) {
    if (timeout_ms != 0 && (deadline_ms_ == 0 || from_ms + timeout_ms < deadline_ms_)) {
        deadline_ms_ = from_ms + timeout_ms;
        state_ = state;
        name_ = name;
    }
}

Error Timeouts::reason() const {
    return {state_, fmt::format("terminating connection due to {} timeout", name_)};
}

} // namespace notifyd::broker
