#include "daemon/cluster/jetstream.hpp"

#include "libcore/base/text.hpp"
#include "libcore/os/clock.hpp"

#include <charconv>
#include <fmt/chrono.h>
#include <nlohmann/json.hpp>
#include <spdlog/spdlog.h>

namespace notifyd::cluster {
namespace {

using nlohmann::json;

constexpr std::int64_t second_ns = 1'000'000'000;
constexpr std::int64_t least_message_bytes = 1024;

// JetStream's err_code.
constexpr int stream_not_found = 10059;
constexpr int replicas_need_a_cluster = 10074;
constexpr int no_suitable_peers = 10005;
constexpr int insufficient_resources = 10023;

int error_code(const json& answer) {
    return answer.value("/error/err_code"_json_pointer, 0);
}

json checked(json answer, std::string_view action) {
    if (answer.contains("error")) {
        throw NatsFailure{
            fmt::format("cannot {}: {}", action, printable(answer["error"].value("description", "")))};
    }
    return answer;
}

class Api {
public:
    Api(NatsClient& nats, const config::Cluster& settings) : nats_{nats}, settings_{settings} {}

    json call(std::string_view operation, const json& body = json::object(),
              std::int64_t wait_ms = NatsClient::timeout_ms) {
        const std::string subject = fmt::format("$JS.API.{}.{}", operation, settings_.name);
        return json::parse(nats_.request(subject, body.dump(), wait_ms).data());
    }

    json find_or_create_stream() {
        if (json found = call("STREAM.INFO"); error_code(found) != stream_not_found) {
            return checked(std::move(found), "look up the stream");
        }
        json created = create_stream(settings_.replicas != 0 ? settings_.replicas : 3);
        const int code = settings_.replicas == 0 ? error_code(created) : 0;
        if (code == replicas_need_a_cluster) {
            created = create_stream(1);
        } else if ((code == no_suitable_peers || code == insufficient_resources) &&
                   settings_.nats.size() < 3) {
            created = create_stream(settings_.nats.size());
        }
        created = checked(std::move(created), "create the stream");
        spdlog::info("created the stream {}; replicas: {}", settings_.name,
                     created["config"].value("num_replicas", 1));
        return created;
    }

private:
    json create_stream(std::uint64_t replicas) {
        return call("STREAM.CREATE", {{"name", settings_.name},
                                      {"subjects", json::array({subject_of(settings_)})},
                                      {"retention", "limits"},
                                      {"discard", "old"},
                                      {"storage", settings_.storage},
                                      {"num_replicas", replicas},
                                      {"max_age", std::chrono::nanoseconds{settings_.retention}.count()},
                                      {"max_bytes", settings_.retention_bytes}});
    }

    NatsClient& nats_;
    const config::Cluster& settings_;
};

/// NATS writes times as RFC 3339 in UTC, with up to nine decimals.
std::int64_t parse_time_ns(const std::string& text) {
    std::tm parts{};
    const char* const rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
    if (rest == nullptr || !text.ends_with('Z')) {
        throw NatsFailure{"JetStream gave a time that cannot be read: " + printable(text)};
    }
    return ::timegm(&parts) * second_ns + std::llround(std::strtod(rest, nullptr) * second_ns);
}

std::string format_time(std::int64_t time_ns) {
    return fmt::format("{:%FT%T}.{:09}Z", fmt::gmtime(time_ns / second_ns), time_ns % second_ns);
}

std::size_t message_limit(const NatsClient& nats, const json& stream_config) {
    auto bytes = static_cast<std::int64_t>(nats.max_message_bytes());
    if (const auto own = stream_config.value<std::int64_t>("max_msg_size", -1); own > 0) {
        bytes = std::min(bytes, own);
    }
    if (bytes < least_message_bytes) {
        throw NatsFailure{
            fmt::format("NATS takes messages of only {} bytes; raise max_payload or max_msg_size", bytes)};
    }
    return static_cast<std::size_t>(bytes);
}

/// What is gone has left no time behind, so this asks whether a limit can have taken anything so young.
bool may_have_dropped(const json& stream, std::int64_t age_ns) {
    const auto reached = [&](const char* limit, std::int64_t amount) {
        const auto most = stream.at("config").value<std::int64_t>(limit, 0);
        return most > 0 && amount >= most;
    };
    const json& state = stream.at("state");
    return reached("max_age", age_ns) || reached("max_bytes", 2 * state.value<std::int64_t>("bytes", 0)) ||
           reached("max_msgs", state.value<std::int64_t>("messages", 0));
}

/// Sets `inbox`, and returns the number of the message before the consumer's first.
std::uint64_t create_consumer(Api& api, const std::string& stream, json config, std::string& inbox) {
    config.update({{"ack_policy", "none"},
                   {"max_deliver", 1},
                   {"flow_control", true},
                   {"idle_heartbeat", second_ns / 2},
                   {"inactive_threshold", 5 * second_ns},
                   {"num_replicas", 1},
                   {"mem_storage", true}});
    // NATS picks a replica at random, even a dead one, and then says nothing. So ask again soon. A consumer
    // that was only slow has an inbox that nobody subscribes to, and expires.
    for (std::int64_t wait_ms = 150;; wait_ms += wait_ms / 2) {
        config["deliver_subject"] = inbox = NatsClient::new_inbox();
        try {
            const json created =
                api.call("CONSUMER.CREATE", {{"stream_name", stream}, {"config", config}}, wait_ms);
            return checked(created, "create a consumer").at("delivered").at("stream_seq");
        } catch (const NatsTimeout&) {
            if (wait_ms > NatsClient::timeout_ms / 2) {
                throw;
            }
        }
    }
}

} // namespace

Joined join_stream(NatsClient& nats, const config::Cluster& settings, const Joining& joining) {
    Api api{nats, settings};
    const json stream_config = api.find_or_create_stream().at("config");
    if (stream_config.at("retention") != "limits" ||
        stream_config.value("subjects", json{}) != json::array({subject_of(settings)})) {
        throw NatsFailure{fmt::format("the stream {} must have limits retention, and the one subject {}",
                                      settings.name, subject_of(settings))};
    }
    Joined joined{.max_message_bytes = message_limit(nats, stream_config)};
    const std::uint64_t greeting =
        read_acknowledgement(nats.request(subject_of(settings), joining.greeting).data());
    const std::int64_t uptime_ns = os::monotonic_ns() - joining.started_monotonic_ns;

    if (joining.cursor.time_ns != 0) {
        // From the last message taken, not the next: its time shows whether this is still the same stream.
        const auto first = std::clamp<std::uint64_t>(joining.cursor.sequence, 1, greeting);
        create_consumer(api, settings.name,
                        {{"deliver_policy", "by_start_sequence"}, {"opt_start_seq", first}}, joined.inbox);
        return joined;
    }
    // The greeting's time gives the daemon's start by NATS's clock, whatever this machine's says.
    const json stored = checked(api.call("STREAM.MSG.GET", {{"seq", greeting}}), "read the stream");
    const std::int64_t start_ns = parse_time_ns(stored.at("message").at("time")) - uptime_ns;
    const std::uint64_t before = create_consumer(
        api, settings.name, {{"deliver_policy", "by_start_time"}, {"opt_start_time", format_time(start_ns)}},
        joined.inbox);
    joined.start = {before, start_ns};
    const json stream = checked(api.call("STREAM.INFO"), "look up the stream");
    joined.missed_some = before != 0 && before < stream.at("state").at("first_seq") &&
                         may_have_dropped(stream, os::monotonic_ns() - joining.started_monotonic_ns);
    return joined;
}

std::uint64_t read_acknowledgement(std::string_view answer) {
    if (answer.empty()) {
        throw NatsFailure{"cannot publish: no stream has the subject"};
    }
    return checked(json::parse(answer), "publish").at("seq");
}

std::optional<Delivery> read_delivery(std::string_view reply_subject) {
    // $JS.ACK.stream.consumer.attempt.sequence.serial.time.pending. The longer form has a domain and an
    // account before the stream, and may go on after `pending`.
    const auto dots = std::ranges::count(reply_subject, '.');
    if (!reply_subject.starts_with("$JS.ACK.") || (dots != 8 && dots < 10)) {
        return std::nullopt;
    }
    const auto skip_token = [&] { reply_subject.remove_prefix(reply_subject.find('.') + 1); };
    for (int skipped = 0; skipped < (dots == 8 ? 5 : 7); ++skipped) {
        skip_token();
    }
    std::array<std::uint64_t, 4> numbers{};
    for (std::uint64_t& number : numbers) {
        if (std::from_chars(reply_subject.begin(), reply_subject.end(), number).ec != std::errc{}) {
            return std::nullopt;
        }
        skip_token();
    }
    return Delivery{{numbers[0], static_cast<std::int64_t>(numbers[2])}, numbers[1], numbers[3]};
}

} // namespace notifyd::cluster
