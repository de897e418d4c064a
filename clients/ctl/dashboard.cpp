#include "clients/ctl/dashboard.hpp"

#include "clients/ctl/render.hpp"
#include "clients/ctl/table.hpp"
#include "libcore/base/text.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <sstream>

namespace notifyd::ctl {
namespace {

using nlohmann::json;

constexpr std::size_t max_intervals = 240;
constexpr std::size_t bar_columns = 25;

struct Line {
    const char* label;
    const char* counter;
};

constexpr std::array rate_lines{
    Line{"published", "notifications_published"},
    Line{"delivered", "notifications_delivered"},
    Line{"commits", "commits"},
    Line{"connections", "connections_accepted"},
    Line{"spilled bytes", "bytes_spilled"},
};

constexpr std::array decision_lines{
    Line{"signalled, needed", "signaled_needed"},       Line{"wake-up avoided", "avoided_wakeups"},
    Line{"already advancing", "already_advancing"},     Line{"already ahead", "already_ahead"},
    Line{"signalled, uncertain", "signaled_uncertain"},
};

constexpr std::array wakeup_lines{Line{"necessary", "necessary_wakeups"},
                                  Line{"unnecessary", "unnecessary_wakeups"}};

std::string sparkline(const std::vector<double>& values, double peak) {
    static constexpr std::array levels{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::string line;
    for (const double value : values) {
        line += value > 0 ? levels.at(static_cast<std::size_t>(std::lround(value / peak * 7))) : " ";
    }
    return line;
}

std::string bar(double share) {
    std::string text;
    for (std::size_t column = 0; column < bar_columns; ++column) {
        text += static_cast<double>(column) + 0.5 < share * bar_columns ? "█" : "·";
    }
    return text;
}

std::string clip(const std::string& screen, std::size_t columns, std::size_t rows) {
    std::istringstream lines{screen};
    std::string clipped;
    for (std::string line; rows > 0 && std::getline(lines, line); --rows) {
        (clipped += clip_to_width(line, columns)) += '\n';
    }
    return clipped;
}

/// A line is cut at the screen's edge, so what matters most in a helper's detail comes before the rest.
std::string render_helpers(json helpers) {
    for (json& helper : helpers) {
        json& detail = helper["detail"];
        for (const char* const key : {"state", "lag_seconds", "error"}) {
            if (detail.contains(key)) {
                helper[key] = detail[key];
                detail.erase(key);
            }
        }
        if (detail.is_object()) {
            detail.erase("healthy");
        }
    }
    return render_rows(helpers, {"name", "healthy", "state", "lag_seconds", "error", "detail"});
}

} // namespace

void Dashboard::add(Sample sample) {
    if (!latest_.stats.is_null() && sample.status["pid"] == latest_.status["pid"]) {
        const double seconds =
            sample.stats.value("uptime_seconds", 0.0) - latest_.stats.value("uptime_seconds", 0.0);
        json& rates = rates_.emplace_back(json::object());
        for (const auto& [name, value] : sample.stats.items()) {
            if (value.is_number() && seconds > 0) {
                const double now = value;
                const double before = latest_.stats.value(name, 0.0);
                rates[name] = (now >= before ? now - before : now) / seconds; // It falls when it is reset.
            }
        }
    }
    if (rates_.size() > max_intervals) {
        rates_.pop_front();
    }
    latest_ = std::move(sample);
}

std::string Dashboard::render(std::size_t columns, std::size_t rows) const {
    std::string screen = heading();
    if (const json helpers = latest_.status.value("helpers", json::array()); !helpers.empty()) {
        screen += '\n' + render_helpers(helpers);
    }
    screen += fmt::format("\n{}\n{}\n{}", rates(columns), shares(), furthest_behind());
    return clip(screen, columns, rows);
}

std::string Dashboard::heading() const {
    const auto stat = [&](const char* name) { return latest_.stats.value(name, 0.0); };
    const auto queue = [&](const char* name) { return latest_.queue.value(name, 0.0); };
    return fmt::format("notifyd {}  {}  up {}  workers {}/{}  clients {}  listeners {}\n"
                       "queue {} of {}  history {}  backlog {}  evicted {}\n",
                       printable(latest_.status.value("version", "")),
                       printable(latest_.status.value("state", "")), human_seconds(stat("uptime_seconds")),
                       stat("workers_running"), stat("workers"), stat("connections"), stat("listeners"),
                       human_bytes(queue("used_bytes")), human_bytes(queue("size_bytes")),
                       human_seconds(queue("history_seconds")), human_bytes(stat("backlog_bytes")),
                       stat("listeners_evicted"));
}

double Dashboard::latest_rate(std::string_view counter) const {
    return rates_.empty() ? 0 : rates_.back().value(counter, 0.0);
}

std::string Dashboard::rates(std::size_t columns) const {
    constexpr std::size_t text_columns = 33;
    const std::size_t shown = std::min(rates_.size(), columns - std::min(columns, text_columns));
    Table table{.rows = {{"PER SECOND", "     NOW", "   PEAK", ""}},
                .right_aligned = {false, true, true, false}};
    for (const auto& [label, counter] : rate_lines) {
        std::vector<double> values;
        double peak = 0;
        for (std::size_t i = rates_.size() - shown; i < rates_.size(); ++i) {
            peak = std::max(peak, values.emplace_back(rates_[i].value(counter, 0.0)));
        }
        table.rows.push_back(
            {label, human_count(latest_rate(counter)), human_count(peak), sparkline(values, peak)});
    }
    return table.str();
}

std::string Dashboard::shares() const {
    Table table{.right_aligned = {false, false, true, false}};
    const auto add_group = [&](const char* title, const auto& lines) {
        double total = 0;
        for (const Line& line : lines) {
            total += latest_rate(line.counter);
        }
        for (const Line& line : lines) {
            const double share = total > 0 ? latest_rate(line.counter) / total : 0;
            table.rows.push_back(
                {std::exchange(title, ""), line.label, fmt::format("{:5.1f}%", 100 * share), bar(share)});
        }
    };
    add_group("DECISIONS", decision_lines);
    add_group("WAKE-UPS", wakeup_lines);
    return table.str();
}

std::string Dashboard::furthest_behind() const {
    json behind = json::array();
    std::ranges::copy_if(latest_.clients.at("clients"), std::back_inserter(behind),
                         [](const json& client) { return client.value("owed_bytes", 0.0) > 0; });
    return behind.empty() ? "No listener is behind.\n"
                          : render_rows(behind, {"pid", "owed_bytes", "state", "user", "database",
                                                 "application", "channels"});
}

} // namespace notifyd::ctl
