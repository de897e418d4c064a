#include "config/settings.hpp"

namespace notifyd::config {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t gibibyte = 1 << 30;
constexpr std::uint64_t second_ms = 1000;
constexpr std::uint64_t hour_ms = 3600 * second_ms;
constexpr Applies on_restart = Applies::on_restart;

Rule one_of(std::vector<std::string_view> choices) {
    return {.kind = Kind::choice, .choices = std::move(choices)};
}

Rule required(Rule rule) {
    rule.required = true;
    return rule;
}

Rule secret(Rule rule) {
    rule.secret = true;
    return rule;
}

template <class Owner>
std::vector<Setting> settings_of() {
    std::vector<Setting> settings;
    for (const auto& row : rows<Owner>()) {
        settings.push_back(row.setting);
    }
    return settings;
}

} // namespace

template <>
std::span<const Row<Config>> rows() {
    static const std::vector<Row<Config>> table{
        {&Config::listen, {"listen", {Kind::addresses}, "Addresses to serve, as HOST:PORT.", on_restart}},
        {&Config::workers,
         {"workers",
          {Kind::number, 0, max_workers},
          "Serving processes; 0 is one per usable CPU.",
          on_restart}},
        {&Config::control_socket,
         {"control_socket", {Kind::path}, "The Unix socket that notifyctl talks to.", on_restart}},
        {&Config::state_directory,
         {"state_directory", {Kind::path}, "Where slow listeners' backlog is spilled.", on_restart}},
        {&Config::metrics_listen,
         {"metrics_listen",
          {Kind::address},
          "HOST:PORT for /metrics and /healthz; off if empty.",
          on_restart}},
        {&Config::log_level,
         {"log_level", one_of({"trace", "debug", "info", "warning", "error", "off"}),
          "The least severe lines to log."}},
        {&Config::log_format,
         {"log_format", one_of({"auto", "text", "journal", "json"}), "The form of log lines.", on_restart}},
        {&Config::queue_bytes,
         {"queue_bytes",
          {Kind::size, mebibyte, 64 * gibibyte},
          "The shared queue; a transaction may fill a quarter.",
          on_restart}},
        {&Config::huge_pages,
         {"huge_pages", one_of({"off", "try", "on"}), "Whether the queue uses huge pages.", on_restart}},
        {&Config::max_backlog_bytes,
         {"max_backlog_bytes", {Kind::size, 0, gibibyte << 20}, "Disk for slow listeners, in all."}},
        {&Config::max_connections,
         {"max_connections", {Kind::number, 1, 4'000'000}, "Clients at one time, in all."}},
        {&Config::max_payload_bytes,
         {"max_payload_bytes",
          {Kind::size, 0, 256 * mebibyte},
          "The longest payload; PostgreSQL's is 7999."}},
        {&Config::max_channel_bytes,
         {"max_channel_bytes", {Kind::size, 63, 255}, "The longest channel name.", on_restart}},
        {&Config::max_channels_per_session,
         {"max_channels_per_session",
          {Kind::number, 1, 100'000'000},
          "Channels that one client may listen on."}},
        {&Config::startup_timeout,
         {"startup_timeout", {Kind::time, 100, hour_ms}, "How long a client may take to log in."}},
        {&Config::keepalive_timeout,
         {"keepalive_timeout",
          {Kind::time, second_ms, 4 * hour_ms},
          "How soon a vanished client is noticed."}},
        {&Config::worker_timeout,
         {"worker_timeout",
          {Kind::time, second_ms, hour_ms},
          "How long a process may hang before it is replaced."}},
        {&Config::allow_remote_without_password,
         {"allow_remote_without_password",
          {Kind::boolean},
          "Let anyone who can reach the port in, off loopback too."}},
        {&Config::allow_remote_without_tls,
         {"allow_remote_without_tls", {Kind::boolean}, "Let traffic cross the network unencrypted."}},
    };
    return table;
}

template <>
std::span<const Row<User>> rows() {
    static const std::vector<Row<User>> table{
        {&User::name, {"name", required({Kind::text}), "The name to log in with."}},
        {&User::password,
         {"password", secret(required({Kind::text})), "A verifier from notifyctl hash-password."}},
        {&User::databases, {"databases", {Kind::patterns}, "Databases that the user may connect to."}},
        {&User::listen, {"listen", {Kind::patterns}, "Channels that the user may listen on."}},
        {&User::notify, {"notify", {Kind::patterns}, "Channels that the user may notify."}},
        {&User::admin, {"admin", {Kind::boolean}, "Whether the user may reset statistics through SQL."}},
    };
    return table;
}

template <>
std::span<const Row<Tls>> rows() {
    static const std::vector<Row<Tls>> table{
        {&Tls::certificate,
         {"certificate", required({Kind::path}), "The certificate and its chain, in PEM."}},
        {&Tls::key, {"key", required({Kind::path}), "The private key, in PEM with no passphrase."}},
    };
    return table;
}

template <>
std::span<const Row<Relay>> rows() {
    static const std::vector<Row<Relay>> table{
        {&Relay::database, {"database", required({Kind::text}), "The database here that receives."}},
        {&Relay::upstream, {"upstream", secret(required({Kind::text})), "A libpq connection string."}},
        {&Relay::mode, {"mode", one_of({"listen", "wal"}), "How notifications are read upstream."}},
        {&Relay::channels, {"channels", {Kind::patterns}, "The channels to relay."}},
        {&Relay::timeout,
         {"timeout", {Kind::time, 2 * second_ms, hour_ms}, "How long the upstream may be silent."}},
    };
    return table;
}

template <>
std::span<const Row<Cluster>> rows() {
    static const std::vector<Row<Cluster>> table{
        {&Cluster::nats, {"nats", secret(required({Kind::texts})), "URLs of the NATS servers."}},
        {&Cluster::name, {"name", {Kind::text}, "The stream that the nodes share."}},
        {&Cluster::node, {"node", {Kind::number, 0, max_node_number}, "This node's number; 0 is automatic."}},
        {&Cluster::replicas, {"replicas", {Kind::number, 0, 5}, "Copies of a new stream; 0 is automatic."}},
        {&Cluster::storage, {"storage", one_of({"file", "memory"}), "Where NATS keeps a new stream."}},
        {&Cluster::retention,
         {"retention", {Kind::time, second_ms, 720 * hour_ms}, "How long a new stream keeps a message."}},
        {&Cluster::retention_bytes,
         {"retention_bytes", {Kind::size, mebibyte, gibibyte << 20}, "How much a new stream keeps."}},
        {&Cluster::credentials, {"credentials", {Kind::path}, "A NATS credentials file."}},
        {&Cluster::tls_ca, {"tls_ca", {Kind::path}, "The authorities that NATS's certificate may be from."}},
        {&Cluster::tls_certificate, {"tls_certificate", {Kind::path}, "A certificate to show to NATS."}},
        {&Cluster::tls_key, {"tls_key", {Kind::path}, "That certificate's private key."}},
    };
    return table;
}

std::span<const Setting> top_level_settings() {
    static const std::vector<Setting> settings = settings_of<Config>();
    return settings;
}

std::span<const Table> tables() {
    static const std::vector<Table> all{
        {"user", true, Applies::on_reload, settings_of<User>(), "name"},
        {"tls", false, Applies::on_reload, settings_of<Tls>()},
        {"relay", true, on_restart, settings_of<Relay>(), "database"},
        {"cluster", false, on_restart, settings_of<Cluster>()},
    };
    return all;
}

} // namespace notifyd::config
