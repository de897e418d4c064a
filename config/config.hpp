#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace notifyd::config {

using Duration = std::chrono::milliseconds;

inline constexpr std::uint64_t max_workers = 256;
inline constexpr std::uint64_t max_node_number = 254;

/// Names, or prefixes that end in a star. Left out, it means all.
using Patterns = std::optional<std::vector<std::string>>;

struct User {
    std::string name;
    std::string password; ///< A SCRAM-SHA-256 verifier.
    Patterns databases;
    Patterns listen;
    Patterns notify;
    bool admin = false;
};

struct Tls {
    std::string certificate;
    std::string key;
    std::string certificate_pem; ///< The files' content, read once so that all workers agree.
    std::string key_pem;
};

struct Relay {
    std::string database;
    std::string upstream;
    std::string mode = "listen";
    Patterns channels;
    Duration timeout{15'000};
};

struct Cluster {
    std::vector<std::string> nats;
    std::string name = "notifyd";
    std::uint64_t node = 0;     ///< 0 is a random one.
    std::uint64_t replicas = 0; ///< 0 is three, or as many as NATS can give.
    std::string storage = "file";
    Duration retention{600'000};
    std::uint64_t retention_bytes = 1 << 30;
    std::string credentials;
    std::string tls_ca;
    std::string tls_certificate;
    std::string tls_key;
};

/// Every setting, with its default. settings.cpp has the table that describes them.
struct Config {
    std::vector<std::string> listen{"127.0.0.1:7432"};
    std::uint64_t workers = 0; ///< The loader replaces 0 by the number of usable CPUs.
    std::string control_socket;
    std::string state_directory; ///< The loader fills in the default.
    std::string metrics_listen;
    std::string log_level = "info";
    std::string log_format = "auto";

    std::uint64_t queue_bytes = 64 << 20;
    std::string huge_pages = "try";
    std::uint64_t max_backlog_bytes = std::uint64_t{8} << 30;

    std::uint64_t max_connections = 100'000;
    std::uint64_t max_payload_bytes = 1 << 20;
    std::uint64_t max_channel_bytes = 63;
    std::uint64_t max_channels_per_session = 120'000;
    Duration startup_timeout{60'000};
    Duration keepalive_timeout{60'000};
    Duration worker_timeout{10'000};

    bool allow_remote_without_password = false;
    bool allow_remote_without_tls = false;

    std::vector<User> users;
    std::optional<Tls> tls;
    std::vector<Relay> relays;
    std::optional<Cluster> cluster;
};

} // namespace notifyd::config
