#include "daemon/broker/routing/backlog.hpp"

#include <fmt/format.h>

namespace notifyd::routing {

using queue::Counter;
using queue::Gauge;

std::uint64_t Backlog::limit_bytes() const {
    return member_.queue().backlog_limit(max_bytes_, topics_.file().free_disk_bytes());
}

void Backlog::spill(Position limit) {
    topics_.mark_all_untidy();
    topics_.tidy();
    shed(limit);
    for (std::size_t closed = 0;;) {
        const std::uint64_t used_before = topics_.file().used_bytes();
        try {
            topics_.spill(limit);
            member_.count(Counter::bytes_spilled, topics_.file().used_bytes() - used_before);
            return;
        } catch (const std::system_error& failure) {
            const bool full = failure.code().value() == ENOSPC || failure.code().value() == EDQUOT ||
                              failure.code().value() == EFBIG;
            std::vector<Debt> own = debts();
            evict(own, closed, full ? sqlstate::disk_full : sqlstate::io_error,
                  fmt::format("{} in state_directory (backlogs may take up to max_backlog_bytes there)",
                              failure.what()));
        }
    }
}

void Backlog::shed(Position spill_limit) {
    const queue::Queue& queue = member_.queue();
    std::vector<Debt> own = debts();
    for (std::size_t closed = 0;;) {
        member_.set(Gauge::most_owed_bytes, own.empty() ? 0 : own.back().bytes);
        member_.set(Gauge::spilled_bytes, topics_.spilled_bytes());
        if (!over_limit(spill_limit)) {
            return;
        }
        if (const unsigned worst = queue.most_owed(member_.index()); worst != member_.index()) {
            member_.signal(worst, queue::Reason::shed);
            return;
        }
        if (own.empty()) {
            return;
        }
        evict(own, closed, sqlstate::configuration_limit_exceeded,
              fmt::format("the backlog has reached {} bytes, which is {}", limit_bytes(),
                          limit_bytes() == max_bytes_
                              ? "max_backlog_bytes"
                              : "half of the free disk and less than max_backlog_bytes"));
    }
}

bool Backlog::over_limit(Position spill_limit) const {
    const std::uint64_t bytes =
        member_.queue().total(Gauge::spilled_bytes) + topics_.ring_bytes_before(spill_limit);
    return bytes > limit_bytes();
}

std::vector<Backlog::Debt> Backlog::debts() const {
    std::vector<Debt> all;
    listeners_.for_each_pinned(
        [&](Listener& listener) { all.push_back({listener.owed_bytes(), &listener}); });
    std::ranges::sort(all, {}, &Debt::bytes);
    return all;
}

/// Learning what an eviction has freed visits every listener and record. So once many have been closed,
/// a sixteenth as many go together, if they are owed nearly as much: a crowd then costs O(n log n).
void Backlog::evict(std::vector<Debt>& debts, std::size_t& closed, SqlState state, std::string_view cause) {
    Error reason{state, fmt::format("terminating connection because it is too far behind: {}", cause),
                 "Read notifications promptly, and do not stay idle in a transaction while listening."};
    const std::uint64_t nearly_most_bytes = debts.back().bytes - debts.back().bytes / 16;
    const std::size_t last = closed + closed / 16;
    for (; closed <= last && !debts.empty() && debts.back().bytes >= nearly_most_bytes; ++closed) {
        reason.detail = fmt::format("It was owed {} bytes, the most of any listener.", debts.back().bytes);
        debts.back().listener->recipient.evict(reason);
        debts.pop_back();
    }
    topics_.tidy();
    member_.beat();
}

} // namespace notifyd::routing
