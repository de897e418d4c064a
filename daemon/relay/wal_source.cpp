#include "daemon/relay/source.hpp"
#include "libcore/base/random.hpp"
#include "libcore/os/clock.hpp"
#include "protocol/replication/stream.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::relay {
namespace {

constexpr std::string_view message_prefix = "notifyd:";
constexpr std::chrono::nanoseconds rest = std::chrono::microseconds{400};
/// A read of this much is worth its wake-up, and more may be waiting.
constexpr std::size_t ample_bytes = 7000;

/// Reads pgoutput through a temporary slot, which PostgreSQL drops with the connection.
class WalSource final : public Source {
public:
    explicit WalSource(const Context& context) : context_{context}, upstream_{context.connection} {
        if (upstream_.server_version() < 140000) {
            throw Lost{R"(mode = "wal" needs PostgreSQL 14 or later)"};
        }
        // The server, too, should notice a dead peer, and it answers pings at least twice in this time.
        upstream_.send(
            fmt::format("SET wal_sender_timeout = {}; SET statement_timeout = 0; SET lock_timeout = 0;"
                        "SELECT pg_catalog.current_setting('wal_level'),"
                        " EXISTS (SELECT FROM pg_catalog.pg_publication WHERE pubname = 'notifyd'),"
                        " pg_catalog.current_setting('synchronous_standby_names')",
                        context.settings.timeout.count()));
    }

    void step() override {
        if (stage_ != Stage::streaming && upstream_.finished()) {
            set_up();
        }
        std::size_t bytes = 0;
        while (stage_ == Stage::streaming) {
            const std::string_view data = upstream_.next_copy_data();
            if (data.empty()) {
                break;
            }
            std::visit([this](const auto& event) { handle(event); }, replication::decode(data));
            bytes += data.size();
        }
        if (bytes != 0) {
            const std::int64_t now_ns = os::monotonic_ns();
            trickling_ =
                bytes < ample_bytes && now_ns - std::exchange(last_data_ns_, now_ns) < 2 * rest.count();
        }
    }

    /// PostgreSQL sends each commit by itself. Waking for each, here and in the workers, takes CPU that
    /// its writers need when they share the machine.
    std::chrono::nanoseconds rest_time() override {
        return std::exchange(trickling_, false) ? rest : rest.zero();
    }

    void ping() override {
        if (running()) {
            report(true);
        }
    }
    bool running() const override { return stage_ == Stage::streaming; }
    /// A new slot waits for every transaction that has written anything to end.
    bool patient() const override { return stage_ == Stage::creating_slot; }
    std::int64_t lag_us() const override { return lag_us_; }

private:
    enum class Stage { checking, creating_slot, starting, streaming };

    void set_up() {
        if (stage_ == Stage::checking) {
            check_server();
            upstream_.send(fmt::format(
                "CREATE_REPLICATION_SLOT {} TEMPORARY LOGICAL pgoutput NOEXPORT_SNAPSHOT", slot_));
            stage_ = Stage::creating_slot;
        } else if (stage_ == Stage::creating_slot) {
            upstream_.send(fmt::format("START_REPLICATION SLOT {} LOGICAL 0/0 (proto_version '1', "
                                       "publication_names 'notifyd', messages 'true')",
                                       slot_));
            stage_ = Stage::starting;
        } else {
            context_.begun.emplace_back(all_channels);
            stage_ = Stage::streaming;
        }
    }

    void check_server() const {
        if (upstream_.value(0) != "logical") {
            throw Lost{fmt::format(
                "wal_level is {}. Run ALTER SYSTEM SET wal_level = logical; and restart PostgreSQL",
                upstream_.value(0))};
        }
        if (upstream_.value(1) != "t") {
            throw Lost{
                "the publication is missing. Run CREATE PUBLICATION notifyd; in the upstream database"};
        }
        if (upstream_.value(2).find('*') != std::string_view::npos) {
            throw Lost{
                "synchronous_standby_names has a *, so the relay, which stores nothing, would count as a "
                "synchronous standby. Name the standbys there"};
        }
    }

    void handle(const replication::Message& message) {
        if (!message.prefix.starts_with(message_prefix)) {
            return;
        }
        if (message.transactional) {
            context_.intake.add({0, message.prefix.substr(message_prefix.size()), message.content});
        } else if (!std::exchange(has_warned_, true)) {
            spdlog::warn("ignoring messages that are not transactional: the first argument of "
                         "pg_logical_emit_message must be true");
        }
    }

    void handle(const replication::Commit& commit) {
        context_.intake.end_commit();
        done_to_ = std::max(done_to_, commit.end);
        lag_us_ = std::max<std::int64_t>(0, commit.sent_us - commit.committed_us);
        has_committed_ = true;
    }

    /// Nothing is ever read twice from a temporary slot, so all that was sent may be forgotten.
    void handle(const replication::Keepalive& keepalive) {
        done_to_ = std::max(done_to_, keepalive.sent_to);
        if (!std::exchange(has_committed_, false)) {
            lag_us_ = 0;
        }
        if (keepalive.wants_reply) {
            report(false);
        }
    }

    void handle(replication::Other /*unused*/) {}

    void report(bool wants_reply) {
        upstream_.send_copy_data(replication::encode_status(done_to_, os::unix_time_us(), wants_reply));
    }

    Context context_;
    Connection& upstream_;
    std::string slot_ = fmt::format("notifyd_{:016x}", random_value<std::uint64_t>());
    Stage stage_ = Stage::checking;
    replication::Lsn done_to_ = 0;
    std::int64_t lag_us_ = 0;
    bool has_committed_ = false; ///< Since the last keepalive.
    bool has_warned_ = false;
    std::int64_t last_data_ns_ = 0;
    bool trickling_ = false; ///< Small reads are coming close together.
};

} // namespace

std::unique_ptr<Source> make_wal_source(const Source::Context& context) {
    return std::make_unique<WalSource>(context);
}

} // namespace notifyd::relay
