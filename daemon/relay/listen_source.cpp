#include "daemon/relay/source.hpp"
#include "libcore/base/text.hpp"
#include "libcore/os/clock.hpp"

#include <spdlog/spdlog.h>

namespace notifyd::relay {
namespace {

/// PostgreSQL searches a list for each, so more in one query could look like a hang.
constexpr std::size_t max_changes_per_query = 1000;

/// One query is under way at a time, with all the changes that have gathered since the last.
///
/// PostgreSQL does not mark where a commit's notifications end. But it sends whole commits, and none
/// inside a transaction block. So every query is BEGIN; ...; COMMIT, and all that precedes the result
/// of BEGIN is whole. libpq parses no further until that result is taken. Notifications are held until
/// then, or until another sender's show that their commit is over.
class ListenSource final : public Source {
public:
    explicit ListenSource(const Context& context) : context_{context}, upstream_{context.connection} {
        // The same as the database's, so that nothing is converted but libpq can check names.
        send(fmt::format("SET client_encoding = '{}';", upstream_.encoding().name()));
    }

    void step() override {
        if (stage_ == Stage::sent && upstream_.has_result()) {
            take_notifications();
            context_.intake.end_commit();
            stage_ = Stage::in_block;
        }
        if (stage_ == Stage::in_block && upstream_.finished()) {
            finish_query();
        }
        take_notifications();
        if (stage_ == Stage::idle) {
            send_what_is_due();
        }
    }

    void ping() override { ping_due_ = true; }
    bool running() const override { return running_; }
    std::int64_t lag_us() const override {
        return std::max(round_trip_ns_, stage_ == Stage::idle ? 0 : os::monotonic_ns() - sent_ns_) / 1000;
    }

private:
    enum class Stage { idle, sent, in_block };

    void take_notifications() {
        while (const Owned<PGnotify> notification = upstream_.next_notification()) {
            const auto sender = static_cast<std::uint32_t>(notification->be_pid);
            if (std::exchange(last_sender_, sender) != sender) {
                context_.intake.end_commit();
            }
            context_.intake.add({sender, notification->relname, notification->extra});
        }
    }

    void finish_query() {
        stage_ = Stage::idle;
        round_trip_ns_ = os::monotonic_ns() - sent_ns_;
        std::ranges::move(std::exchange(listening_to_, {}), std::back_inserter(context_.begun));
        const Coverage& coverage = context_.coverage;
        if (!running_ && (coverage.on_demand() || listed_sent_ == coverage.parts().size())) {
            running_ = true;
            if (!coverage.on_demand()) {
                context_.begun.emplace_back(all_channels);
            }
        }
    }

    void send_what_is_due() {
        const std::string commands = context_.coverage.on_demand() ? demanded_changes() : listed_changes();
        if (!commands.empty() || context_.intake.in_commit() || ping_due_ || !running_) {
            send(commands);
        }
    }

    std::string demanded_changes() {
        std::string commands;
        for (std::size_t count = 0; count < max_changes_per_query;) {
            std::optional<Demand::Change> change = context_.demand.next_change();
            if (!change) {
                break;
            }
            try {
                commands += command(change->listen ? "LISTEN" : "UNLISTEN", change->channel);
                ++count;
                if (change->listen) {
                    listening_to_.push_back(std::move(change->channel));
                }
            } catch (const Error& error) {
                context_.demand.refuse(change->channel, error.message);
            }
        }
        return commands;
    }

    std::string listed_changes() {
        const std::vector<Coverage::Part>& listed = context_.coverage.parts();
        std::string commands;
        for (std::size_t count = 0; count < max_changes_per_query && listed_sent_ < listed.size(); ++count) {
            const std::string& channel = listed[listed_sent_++].name;
            try {
                commands += command("LISTEN", channel);
            } catch (const Error& error) {
                spdlog::warn("PostgreSQL cannot notify \"{}\": {}", printable(channel), error.message);
            }
        }
        return commands;
    }

    /// Checked here, since one name that the server refused would fail the query for everyone.
    std::string command(std::string_view verb, std::string_view channel) const {
        Buffer encoded;
        Buffer decoded;
        const std::string_view name = upstream_.encoding().from_utf8(channel, encoded);
        if (name.size() > max_upstream_name_bytes) {
            throw Error{sqlstate::name_too_long,
                        fmt::format("its name is longer than {} bytes", max_upstream_name_bytes)};
        }
        if (upstream_.encoding().to_utf8(name, decoded) != channel) {
            throw Error{sqlstate::untranslatable_character, "the database's encoding would change its name"};
        }
        return fmt::format("{} {};", verb, upstream_.quote(name));
    }

    void send(const std::string& commands) {
        upstream_.send("BEGIN;" + commands + "COMMIT");
        stage_ = Stage::sent;
        sent_ns_ = os::monotonic_ns();
        ping_due_ = false;
    }

    Context context_;
    Connection& upstream_;
    Stage stage_ = Stage::idle;
    std::vector<std::string> listening_to_; ///< By the query under way.
    std::size_t listed_sent_ = 0;
    std::uint32_t last_sender_ = 0;
    std::int64_t sent_ns_ = 0;
    std::int64_t round_trip_ns_ = 0;
    bool ping_due_ = false;
    bool running_ = false;
};

} // namespace

std::unique_ptr<Source> make_listen_source(const Source::Context& context) {
    return std::make_unique<ListenSource>(context);
}

} // namespace notifyd::relay
