#include "daemon/relay/leases.hpp"

#include "libcore/os/clock.hpp"

namespace notifyd::relay {

Leases::Lease& Leases::claim(std::string_view channel) {
    const auto [entry, is_new] = leases_.try_emplace(std::string{channel});
    if (is_new) {
        ask(entry->first, entry->second);
    }
    ++entry->second.claims;
    return entry->second;
}

const Leases::Lease* Leases::find(std::string_view channel) const {
    const auto found = leases_.find(channel);
    return found == leases_.end() ? nullptr : &found->second;
}

void Leases::release(std::string_view channel) {
    if (const auto found = leases_.find(channel); found != leases_.end() && found->second.claims == 0) {
        asks_.push_back({found->first, 0});
        leases_.erase(found);
    }
}

void Leases::accept(Answer answer) {
    const auto found = leases_.find(answer.channel);
    if (found != leases_.end() && found->second.ticket == answer.ticket) {
        found->second.answer = std::move(answer);
    }
}

void Leases::start_over() {
    // An ask may have reached the relay just after it forgot, so the rest is given up in so many words.
    for (auto entry = leases_.begin(); entry != leases_.end();) {
        auto& [channel, lease] = *entry++;
        if (lease.claims == 0) {
            release(channel);
        } else {
            ask(channel, lease);
        }
    }
}

void Leases::ask(const std::string& channel, Lease& lease) {
    // From the clock, so that a worker takes no answer that was meant for its dead predecessor.
    last_ticket_ = std::max(last_ticket_ + 1, static_cast<std::uint64_t>(os::monotonic_ns()));
    lease.ticket = last_ticket_;
    lease.answer.reset();
    asks_.push_back({channel, lease.ticket});
}

} // namespace notifyd::relay
