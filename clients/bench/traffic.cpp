#include "clients/bench/traffic.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

namespace notifyd::bench {
namespace {

constexpr std::string_view json_start = "{";
constexpr std::string_view json_member = R"("name":"Zoë O'Brien","note":"said \"très bien\" in 東京 🎉",)";
constexpr std::string_view json_last_key = R"("id":")";
constexpr std::string_view json_end = R"("})";

} // namespace

std::string channel_name(NameKind kind, std::size_t number) {
    return fmt::format("n{}{:06}", static_cast<char>(kind), number % max_names);
}

Payload::Payload(const Workload& workload)
    : text(workload.payload_bytes, 'x'), stamped{text.size() >= word_bytes}, fixed_bytes{text.size()} {
    varied_bytes = workload.payload_kind == PayloadKind::varied ? 1 : 0;
    const bool json = workload.payload_kind == PayloadKind::json;
    const std::size_t varying_bytes = workload.timed ? 2 * word_bytes : word_bytes;
    const std::size_t least_bytes = varying_bytes + varied_bytes +
                                    (json ? json_start.size() + json_last_key.size() + json_end.size() : 0);
    if (text.size() < least_bytes) {
        // PostgreSQL folds equal notifications of one transaction, so a batch needs stamps too.
        if (workload.payload_kind != PayloadKind::plain || workload.timed || workload.batch > 1) {
            throw std::runtime_error{
                fmt::format("these options need a --payload of {} or more", least_bytes)};
        }
        return;
    }
    if (json) {
        std::string start{json_start};
        for (std::size_t size = least_bytes + json_member.size(); size <= text.size();
             size += json_member.size()) {
            start += json_member;
        }
        start += json_last_key;
        text.replace(0, start.size(), start);
        text.replace(text.size() - json_end.size(), json_end.size(), json_end);
    }
    stamp_from_end = word_bytes + (json ? json_end.size() : 0);
    fixed_bytes = text.size() - stamp_from_end + word_bytes - varying_bytes;
    text.replace(text.size() - stamp_from_end, word_bytes, stamp_mark);
}

std::vector<Destination> make_destinations(const Workload& workload) {
    std::vector<Destination> channels;
    std::vector<double> weights;
    for (std::size_t channel = 0; channel < workload.channels; ++channel) {
        channels.push_back({load_word(channel_name(NameKind::busy, channel).data()),
                            channel / workload.channels_per_listener});
        weights.push_back(std::pow(channel + 1, -workload.skew));
    }
    if (workload.skew == 0) {
        return channels;
    }
    std::mt19937 random; // The default seed: every server gets the same traffic.
    std::discrete_distribution<std::size_t> draw{weights.begin(), weights.end()};
    std::vector<Destination> drawn(std::max<std::size_t>(16'384, 2 * channels.size()));
    for (Destination& destination : drawn) {
        destination = channels[draw(random)];
    }
    return drawn;
}

} // namespace notifyd::bench
