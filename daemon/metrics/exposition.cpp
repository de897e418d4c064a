#include "daemon/metrics/exposition.hpp"

#include "libcore/base/text.hpp"

#include <fmt/format.h>
#include <map>
#include <nlohmann/json.hpp>

namespace notifyd::metrics {
namespace {

using nlohmann::json;

/// The format wants each metric's samples together, under one heading.
class Exposition {
public:
    void add(const std::string& name, std::string_view help, const json& value,
             std::string_view labels = {}) {
        std::string& lines = metrics_[name];
        if (lines.empty()) {
            lines = fmt::format("# HELP notifyd_{0} {1}\n# TYPE notifyd_{0} {2}\n", name, help,
                                name.ends_with("_total") ? "counter" : "gauge");
        }
        lines += fmt::format("notifyd_{}{} {}\n", name, labels,
                             (value.is_boolean() ? json(value.get<bool>() ? 1 : 0) : value).dump());
    }

    std::string text() const {
        std::string all;
        for (const auto& [name, lines] : metrics_) {
            all += lines;
        }
        return all;
    }

private:
    std::map<std::string, std::string> metrics_;
};

/// Once the text is printable, JSON escapes just what Prometheus does: quotes and backslashes.
std::string label(std::string_view name, const std::string& value) {
    return fmt::format("{{{}={}}}", name, json(printable(value)).dump());
}

void add_helper(Exposition& page, const json& helper) {
    const std::string labels = label("helper", helper.at("name"));
    page.add("helper_healthy", "Whether the helper runs and can do its job.", helper.at("healthy"), labels);
    for (const auto& [key, value] : helper.at("detail").items()) {
        if (key != "healthy" && (value.is_number() || value.is_boolean())) {
            page.add("helper_" + key, fmt::format("The {} in the helper's status.", key), value, labels);
        }
    }
}

} // namespace

std::string expose(const queue::Queue& queue, const json& status, const json& usage) {
    Exposition page;
    // Totals since the start: reset-stats must not disturb a rate.
    for (std::size_t i = 0; const auto& [name, help] : queue::counter_table) {
        page.add(std::string{name} + "_total", help, queue.total(queue::Counter{i++}));
    }
    for (std::size_t i = 0; const auto& [name, help] : queue::gauge_table) {
        page.add(std::string{name}, help, queue.total(queue::Gauge{i++}));
    }
    page.add("build_info", "The version that runs.", 1, label("version", status.at("version")));
    page.add("uptime_seconds", "Time since the daemon started.", status.at("uptime_seconds"));
    page.add("workers", "Workers that should run.", status.at("workers"));
    page.add("workers_running", "Workers that serve.", status.at("workers_running"));
    page.add("restarts_total", "Workers and helpers replaced.", status.at("restarts"));
    page.add("last_reload_successful", "0 if the last reload was refused.",
             status.at("reload_error").is_null());
    page.add("queue_size_bytes", "The size of the shared queue.", usage.at("size_bytes"));
    page.add("queue_used_bytes", "The part of the queue that somebody still needs.", usage.at("used_bytes"));
    page.add("queue_appended_bytes_total", "Bytes appended to the queue.", usage.at("head"));
    page.add("history_bytes", "How far back a listener can resume.", usage.at("history_bytes"));
    page.add("history_seconds", "The age of the oldest history.", usage.at("history_seconds"));
    for (const json& helper : status.at("helpers")) {
        add_helper(page, helper);
    }
    return page.text();
}

} // namespace notifyd::metrics
