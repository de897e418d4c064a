#pragma once

#include "daemon/broker/client.hpp"
#include "daemon/sql/host.hpp"

namespace notifyd::broker {

/// What statements and functions do to a session. Every route to a channel passes through here, so
/// this is where names, sizes and permissions are checked.
class SqlHost final : public sql::Host {
public:
    explicit SqlHost(Client& client) : client_{client} {}

    void notify(std::string_view channel, std::string_view payload) override;
    void listen(const sql::Listen& request) override;
    void unlisten(std::string_view name, bool prefix) override;
    void unlisten_all();

    std::string position() override;
    std::vector<std::string> listening_channels() override;
    double queue_usage() override { return client_.broker.queue_usage(); }
    std::array<std::int64_t, 7> wakeup_stats() override;
    void reset_wakeup_stats() override;

    std::int32_t pid() override { return static_cast<std::int32_t>(client_.id); }
    std::string_view database() override { return client_.database; }
    sql::Settings& settings() override { return client_.settings; }
    std::int64_t transaction_start_us() override;
    bool in_transaction_block() override { return client_.state >= TransactionState::implicit_block; }
    void notice(sql::Severity severity, const Error& content) override { client_.notice(severity, content); }
    const sql::Encoding& encoding() override { return client_.settings.encoding(); }

private:
    void check_name(std::string_view name, bool prefix) const;
    void add(ListenChange change);

    Client& client_;
};

/// Throws 42501 unless the session may listen to this key.
void check_may_listen(const Client& client, std::string_view key, bool prefix);

} // namespace notifyd::broker
