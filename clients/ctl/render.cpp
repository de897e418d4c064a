#include "clients/ctl/render.hpp"

#include "clients/ctl/table.hpp"
#include "libcore/base/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <array>
#include <set>
#include <span>

namespace notifyd::ctl {
namespace {

using nlohmann::json;

constexpr std::size_t most_items_in_cell = 8;

/// JSON objects have no order. These say what a row is about, so they come first.
constexpr auto leading_columns =
    std::to_array<std::string_view>({"command", "role", "kind", "name", "index", "pid", "user", "database",
                                     "channel", "prefix", "state", "listeners"});

std::string scaled(double value, double step, std::span<const std::string_view> units) {
    std::size_t unit = 0;
    for (; value >= step && unit + 1 < units.size(); ++unit) {
        value /= step;
    }
    return fmt::format("{:.{}f}{}", value, unit == 0 ? 0 : 1, units[unit]);
}

std::string number_cell(std::string_view key, const json& value, Numbers numbers) {
    if (numbers == Numbers::rounded && key.find("bytes") != std::string_view::npos) {
        return human_bytes(value);
    }
    if (numbers == Numbers::rounded && key.find("seconds") != std::string_view::npos) {
        return human_seconds(value);
    }
    return value.is_number_float() ? fmt::format("{:.4g}", value.get<double>()) : value.dump();
}

std::string cell(std::string_view key, const json& value, Numbers numbers) {
    if (value.is_number()) {
        return number_cell(key, value, numbers);
    }
    if (value.is_boolean()) {
        return value.get<bool>() ? "yes" : "no";
    }
    if (value.is_string() ? value.get_ref<const std::string&>().empty() : value.empty()) {
        return "-";
    }
    if (value.is_string()) {
        return printable(value.get_ref<const std::string&>());
    }
    std::vector<std::string> parts;
    for (const auto& [name, part] : value.items()) {
        const std::string text = cell(name, part.is_object() ? part.value("name", part) : part, numbers);
        parts.push_back(value.is_object() ? fmt::format("{}={}", printable(name), text) : text);
    }
    // A helper's detail is longer than a screen is wide, so what matters most goes first.
    for (const std::string_view start : {"error=", "lag_seconds=", "state="}) {
        std::ranges::stable_partition(
            parts, [&](const std::string& part) { return value.is_object() && part.starts_with(start); });
    }
    if (numbers == Numbers::rounded && value.is_array() && parts.size() > most_items_in_cell) {
        parts.resize(most_items_in_cell);
        parts.emplace_back("...");
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<std::string> columns_of(const json& rows) {
    std::set<std::string> keys;
    for (const json& row : rows) {
        for (const auto& item : row.items()) {
            keys.insert(item.key());
        }
    }
    std::vector<std::string> columns{keys.begin(), keys.end()};
    std::ranges::sort(columns, {}, [](const std::string& key) {
        return std::pair{std::ranges::find(leading_columns, key), key};
    });
    return columns;
}

std::string heading(std::string key) {
    std::ranges::transform(key, key.begin(),
                           [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
    return printable(key);
}

struct Sections {
    Table values{.right_aligned = {false, false}};
    std::string tables;
};

void gather(const std::string& path, const json& object, Numbers numbers, Sections& sections) {
    for (const auto& [key, value] : object.items()) {
        const std::string name = path + printable(key);
        if (value.is_object() && !value.empty()) {
            gather(name + '.', value, numbers, sections);
        } else if (value.is_array() && !value.empty() && value.front().is_object()) {
            sections.tables += fmt::format("\n{}:\n{}", name, render_rows(value, {}, numbers));
        } else if (!key.ends_with("truncated")) {
            sections.values.rows.push_back({name, cell(key, value, numbers)});
        } else if (value == true) {
            sections.tables +=
                fmt::format("\n{}: not all rows are shown; filter them or raise --limit\n", name);
        }
    }
}

} // namespace

std::string render_result(const json& result, Numbers numbers) {
    Sections sections;
    gather("", result, numbers, sections);
    const std::string text = sections.values.str() + sections.tables;
    return text.empty() ? "done\n" : text.substr(text.find_first_not_of('\n'));
}

std::string render_rows(const json& rows, std::vector<std::string> columns, Numbers numbers) {
    if (columns.empty()) {
        columns = columns_of(rows);
    }
    Table table{.rows = std::vector<std::vector<std::string>>(rows.size() + 1)};
    for (const std::string& key : columns) {
        bool numeric = false;
        auto line = table.rows.begin();
        line->push_back(heading(key));
        for (const json& row : rows) {
            const json value = row.value(key, json{});
            numeric = numeric || value.is_number();
            (++line)->push_back(cell(key, value, numbers));
        }
        table.right_aligned.push_back(numeric);
    }
    return table.str();
}

std::string human_bytes(double bytes) {
    return scaled(bytes, 1024, std::to_array<std::string_view>({" B", " KiB", " MiB", " GiB", " TiB"}));
}

std::string human_count(double count) {
    return scaled(count, 1000, std::to_array<std::string_view>({"", " k", " M", " G"}));
}

std::string human_seconds(double seconds) {
    const auto whole = static_cast<std::int64_t>(seconds);
    if (whole < 60) {
        return fmt::format("{:.3g}s", seconds);
    }
    if (whole < 3600) {
        return fmt::format("{}m {}s", whole / 60, whole % 60);
    }
    return whole < 86400 ? fmt::format("{}h {}m", whole / 3600, whole / 60 % 60)
                         : fmt::format("{}d {}h", whole / 86400, whole / 3600 % 24);
}

std::string to_ascii_json(const json& value) {
    return value.dump(-1, ' ', true, json::error_handler_t::replace);
}

} // namespace notifyd::ctl
