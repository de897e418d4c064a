#include "config/value.hpp"

#include "config/units.hpp"
#include "libcore/base/text.hpp"

#include <algorithm>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <numeric>

namespace notifyd::config {
namespace {

using nlohmann::json;

std::string expectation(const Rule& rule) {
    switch (rule.kind) {
    case Kind::boolean: return "true or false";
    case Kind::number: return fmt::format("a whole number from {} to {}", rule.min, rule.max);
    case Kind::size:
        return fmt::format("a size from {} to {}, in bytes or with a unit (kB, MB, GB)",
                           format_size(rule.min), format_size(rule.max));
    case Kind::time:
        return fmt::format(R"(a time from {} to {}, with its unit, such as "30s")", format_time(rule.min),
                           format_time(rule.max));
    case Kind::choice: return fmt::format("one of {}", fmt::join(rule.choices, ", "));
    case Kind::text: return "UTF-8 text in quotes, not empty";
    case Kind::path: return "a path, as UTF-8 text in quotes";
    case Kind::address:
    case Kind::addresses: return R"(HOST:PORT, such as "127.0.0.1:7432" or "[::1]:7432")";
    case Kind::texts: return "a list of one or more texts in quotes";
    case Kind::patterns: return R"(a list of names, or of prefixes that end in a star, such as ["orders*"])";
    }
    return {};
}

/// Each reader gives null for a value that it does not accept.
json within_range(const Rule& rule, std::optional<std::uint64_t> amount) {
    return amount && *amount >= rule.min && *amount <= rule.max ? json(*amount) : json{};
}

json read_boolean(const std::string& word) {
    if (word == "true" || word == "on" || word == "yes" || word == "1") {
        return true;
    }
    return word == "false" || word == "off" || word == "no" || word == "0" ? json(false) : json{};
}

json read_choice(const Rule& rule, const std::string& word) {
    return std::ranges::count(rule.choices, word) != 0 ? json(word) : json{};
}

json read_text(const Rule& rule, const std::string& text, const std::filesystem::path& base) {
    if (!is_utf8(text) || text.find('\0') != std::string::npos) {
        return {};
    }
    if (text.empty()) {
        const bool means_unset = !rule.required && (rule.kind == Kind::path || rule.kind == Kind::address);
        return means_unset ? json("") : json{};
    }
    switch (rule.kind) {
    case Kind::path: return std::filesystem::absolute(base / text).string();
    case Kind::address:
    case Kind::addresses: return parse_address(text) ? json(text) : json{};
    case Kind::patterns: return text.find('*') >= text.size() - 1 ? json(text) : json{};
    default: return text;
    }
}

json read_scalar(const Rule& rule, const json& written, const std::filesystem::path& base) {
    const std::string text = written.is_string() ? written.get<std::string>() : written.dump();
    switch (rule.kind) {
    case Kind::boolean: return read_boolean(lower_case(text));
    case Kind::number: return within_range(rule, parse_number(text));
    case Kind::size: return within_range(rule, parse_size(text));
    case Kind::time: return within_range(rule, parse_time(text));
    case Kind::choice: return read_choice(rule, lower_case(text));
    default: return written.is_string() ? read_text(rule, text, base) : json{};
    }
}

[[noreturn]] void refuse(const Rule& rule, const json& written, std::string_view where) {
    const std::string shown = written.dump(-1, ' ', true, json::error_handler_t::replace);
    throw Invalid{fmt::format("{}: expected {}{}", where, expectation(rule),
                              rule.secret || written.is_null() ? "" : "; got " + shown.substr(0, 80))};
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> costs(to.size() + 1);
    std::iota(costs.begin(), costs.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = costs[0]++;
        for (std::size_t i = 1; i <= to.size(); ++i) {
            // Replacing costs a deletion and an insertion, so that "port" is not near every short word.
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 2);
            diagonal = std::exchange(costs[i], std::min({replaced, costs[i] + 1, costs[i - 1] + 1}));
        }
    }
    return costs.back();
}

} // namespace

json read_value(const Rule& rule, const json& written, std::string_view where,
                const std::filesystem::path& base) {
    const auto read = [&](const json& item) {
        json value = read_scalar(rule, item, base);
        if (value.is_null()) {
            refuse(rule, item, where);
        }
        return value;
    };
    if (!rule.is_list()) {
        return read(written);
    }
    json list = json::array();
    for (const json& item : written.is_array() ? written : json::array({written})) {
        list.push_back(read(item));
    }
    if (list.empty() && rule.kind != Kind::patterns) {
        refuse(rule, written, where);
    }
    return list;
}

json show_value(const Rule& rule, const json& value) {
    if (rule.secret && !value.is_null() && value != json("")) {
        return "(hidden)";
    }
    return rule.kind == Kind::time ? json(format_time(value)) : value;
}

std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates) {
    const std::string lower = lower_case(word.substr(0, 100));
    return *std::ranges::min_element(candidates, {}, [&](std::string_view candidate) {
        return static_cast<double>(edit_distance(lower, candidate)) /
               static_cast<double>(lower.size() + candidate.size());
    });
}

} // namespace notifyd::config
