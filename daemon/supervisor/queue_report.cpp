#include "daemon/supervisor/queue_report.hpp"

#include <nlohmann/json.hpp>

namespace notifyd::supervisor {
namespace {

using nlohmann::json;
using queue::Gauge;

/// Positions move while we read them, so the two may have crossed.
std::uint64_t distance(queue::Position from, queue::Position to) {
    return from < to ? to.bytes() - from.bytes() : 0;
}

} // namespace

json report_counters(const queue::Queue& queue) {
    json counters = json::object();
    for (std::size_t i = 0; i < queue::counter_table.size(); ++i) {
        counters[queue::counter_table[i].name] = queue.since_reset(queue::Counter{i});
    }
    return counters;
}

json report_gauges(const queue::Queue& queue) {
    json gauges = json::object();
    for (std::size_t i = 0; i < queue::gauge_table.size(); ++i) {
        gauges[queue::gauge_table[i].name] = queue.total(Gauge{i});
    }
    return gauges;
}

json report_queue(const queue::Queue& queue) {
    const queue::Position head = queue.head();
    const queue::Position tail = std::min(queue.tail(), head);
    const std::uint64_t used = distance(tail, head);
    return {{"size_bytes", queue.ring_bytes()},
            {"used_bytes", used},
            {"usage", static_cast<double>(used) / static_cast<double>(queue.ring_bytes())},
            {"max_transaction_bytes", queue.max_commit_bytes()},
            {"huge_pages", queue.huge_pages()},
            {"head", head.bytes()},
            {"tail", tail.bytes()},
            {"history_bytes", distance(queue.history_start(), head)},
            {"history_seconds", queue.history_seconds()},
            {"backlog_bytes", queue.total(Gauge::backlog_bytes)},
            {"spilled_bytes", queue.total(Gauge::spilled_bytes)}};
}

json report_process(const queue::Queue& queue, unsigned index) {
    const queue::ProcessSlot& slot = queue.slot(index);
    const queue::Position head = queue.head();
    return {{"connections", slot.gauges.get(Gauge::connections)},
            {"listeners", slot.gauges.get(Gauge::listeners)},
            {"backlog_bytes", slot.gauges.get(Gauge::backlog_bytes)},
            {"behind_bytes", distance(slot.tail(), head)}};
}

} // namespace notifyd::supervisor
