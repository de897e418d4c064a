#pragma once

#include "config/config.hpp"

#include <functional>
#include <memory>
#include <stdexcept>

// libnats's own names, which keep its large header out of ours.
struct __natsConnection; // NOLINT(bugprone-reserved-identifier)
struct __natsMsg;        // NOLINT(bugprone-reserved-identifier)

namespace notifyd::cluster {

/// The text never holds a credential.
struct NatsFailure : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct NatsTimeout : NatsFailure {
    using NatsFailure::NatsFailure;
};

class NatsMessage {
public:
    explicit NatsMessage(__natsMsg* message);

    std::string_view subject() const;
    std::string_view reply() const;
    std::string_view data() const;
    /// Empty if it has none of that name.
    std::string_view header(const char* name) const;

private:
    std::unique_ptr<__natsMsg, void (*)(__natsMsg*)> message_;
};

/// One connection to one server, through libnats. It never reconnects, so nothing is buffered, sent
/// twice or reordered behind our back. Calls block for a few seconds at most, and throw NatsFailure.
class NatsClient {
public:
    static constexpr std::int64_t timeout_ms = 2000;

    /// They run on libnats's threads, and may do so after the client has gone.
    using OnMessage = std::function<void(NatsMessage)>;
    using OnFailure = std::function<void(std::string why)>;

    NatsClient(const config::Cluster& settings, const std::string& url, OnFailure on_failure);
    NatsClient(const NatsClient&) = delete;
    NatsClient& operator=(const NatsClient&) = delete;
    ~NatsClient();

    std::size_t max_message_bytes() const;
    static std::string new_inbox();
    void subscribe(const std::string& subject, OnMessage on_message);
    /// Writes at once. `reply` may be empty.
    void publish(const std::string& subject, const std::string& reply, std::string_view data);
    NatsMessage request(const std::string& subject, std::string_view data, std::int64_t wait_ms = timeout_ms);

private:
    __natsConnection* connection_ = nullptr;
    std::vector<std::shared_ptr<void>> subscriptions_;
};

} // namespace notifyd::cluster
