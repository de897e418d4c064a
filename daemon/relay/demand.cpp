#include "daemon/relay/demand.hpp"

namespace notifyd::relay {

void Demand::take(unsigned worker, const Ask& ask) {
    Channel& channel = channels_[ask.channel];
    if (ask.ticket == 0) {
        channel.tickets.erase(worker);
    } else {
        channel.tickets[worker] = ask.ticket;
        if (channel.stage == Stage::granted) {
            answers_[worker].push_back({ask.channel, ask.ticket, channel.since});
        }
    }
    review(ask.channel, channel);
}

void Demand::forget_worker(unsigned worker) {
    for (auto entry = channels_.begin(); entry != channels_.end();) {
        auto& [name, channel] = *entry++;
        if (channel.tickets.erase(worker) != 0) {
            review(name, channel);
        }
    }
}

/// What was never sent goes at once, so that nothing piles up while the upstream is down.
void Demand::review(const std::string& name, Channel& channel) {
    if (channel.tickets.empty() && channel.stage == Stage::absent) {
        const auto entry = channels_.find(name);
        to_review_.erase(name);
        channels_.erase(entry);
    } else {
        to_review_.insert(name);
    }
}

std::optional<Demand::Change> Demand::next_change() {
    while (!to_review_.empty()) {
        std::string name = std::move(to_review_.extract(to_review_.begin()).value());
        Channel& channel = channels_.at(name);
        if (channel.tickets.empty()) {
            channels_.erase(name);
            return Change{std::move(name), false};
        }
        if (channel.stage == Stage::absent) {
            channel.stage = Stage::sent;
            return Change{std::move(name), true};
        }
    }
    return std::nullopt;
}

void Demand::grant(const std::string& channel, queue::Position since) {
    const auto found = channels_.find(channel);
    if (found == channels_.end() || found->second.stage != Stage::sent) {
        return;
    }
    found->second.stage = Stage::granted;
    found->second.since = since;
    for (const auto& [worker, ticket] : found->second.tickets) {
        answers_[worker].push_back({channel, ticket, since});
    }
}

void Demand::refuse(const std::string& channel, const std::string& why) {
    for (const auto& [worker, ticket] : channels_.at(channel).tickets) {
        answers_[worker].push_back({channel, ticket, {}, why});
    }
    to_review_.erase(channel);
    channels_.erase(channel);
}

} // namespace notifyd::relay
