#include "daemon/sql/encoding.hpp"
#include "daemon/sql/setting_table.hpp"
#include "daemon/sql/time.hpp"
#include "daemon/sql/types.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace notifyd::sql {
namespace {

Problem invalid(const Definition& setting, std::string_view value) {
    return problem(state::invalid_parameter_value, R"(invalid value for parameter "{}": "{}")", setting.name,
                   value);
}

struct Unit {
    std::string_view base;
    std::string_view name;
    double size;
};

/// Largest first.
constexpr auto units = std::to_array<Unit>({
    {"ms", "d", 86'400'000},
    {"ms", "h", 3'600'000},
    {"ms", "min", 60'000},
    {"ms", "s", 1000},
    {"ms", "ms", 1},
    {"ms", "us", 0.001},
    {"kB", "TB", 1 << 30},
    {"kB", "GB", 1 << 20},
    {"kB", "MB", 1 << 10},
    {"kB", "kB", 1},
    {"kB", "B", 1.0 / 1024},
});

std::string_view choice_at(std::string_view choices, std::size_t index) {
    for (; index > 0; --index) {
        take_until(choices, '|');
    }
    return take_until(choices, '|');
}

} // namespace

std::string check_text(const Definition&, std::string_view proposed, std::string_view) {
    return std::string{proposed};
}

std::string check_bool(const Definition& setting, std::string_view proposed, std::string_view) {
    const std::optional<bool> truth = parse_bool(proposed);
    if (!truth) {
        problem(state::invalid_parameter_value, "parameter \"{}\" requires a Boolean value", setting.name)
            .raise();
    }
    return *truth ? "on" : "off";
}

std::string check_always_on(const Definition& setting, std::string_view proposed, std::string_view current) {
    if (check_bool(setting, proposed, current) != "on") {
        problem(state::feature_not_supported, "{} cannot be turned off", setting.name)
            .hint("Write E'...' for a string with backslash escapes.")
            .raise();
    }
    return "on";
}

std::string check_choice(const Definition& setting, std::string_view proposed, std::string_view) {
    if (const auto index = index_in(setting.choices, proposed)) {
        return std::string{choice_at(setting.choices, *index)};
    }
    if (const auto index = index_in("true|yes|1|false|no|0", proposed);
        index && index_in(setting.choices, "on")) {
        return *index < 3 ? "on" : "off";
    }
    if (const auto index = index_in("debug|info", proposed); index && index_in(setting.choices, "notice")) {
        return *index == 0 ? "debug2" : "info";
    }
    std::string available;
    for (std::string_view rest = setting.choices; !rest.empty();) {
        available.append(available.empty() ? "" : ", ").append(take_until(rest, '|'));
    }
    invalid(setting, proposed).hint(fmt::format("Available values: {}.", available)).raise();
}

std::int64_t parse_setting_number(const Definition& setting, std::string_view text) {
    const std::string_view digits = trim(text).substr(trim(text).starts_with('+') ? 1 : 0);
    double number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    const std::string_view unit = trim({end, digits.end()});
    if (error != std::errc{} || !std::isfinite(number) || (!unit.empty() && setting.choices.empty())) {
        invalid(setting, text).raise();
    }
    if (!unit.empty()) {
        const auto* const found = std::ranges::find_if(
            units, [&](const Unit& each) { return each.base == setting.choices && each.name == unit; });
        if (found == units.end()) {
            invalid(setting, text)
                .hint(setting.choices == "ms"
                          ? R"(Valid units for this parameter are "us", "ms", "s", "min", "h", and "d".)"
                          : R"(Valid units for this parameter are "B", "kB", "MB", "GB", and "TB".)")
                .raise();
        }
        number *= found->size;
    }
    number = std::nearbyint(number);
    if (number < INT32_MIN || number > INT32_MAX) {
        invalid(setting, text).hint("Value exceeds integer range.").raise();
    }
    return static_cast<std::int64_t>(number);
}

std::string check_number(const Definition& setting, std::string_view proposed, std::string_view) {
    const std::int64_t number = parse_setting_number(setting, proposed);
    if (number < setting.least || number > setting.most) {
        const std::string unit = setting.choices.empty() ? "" : fmt::format(" {}", setting.choices);
        problem(state::invalid_parameter_value,
                "{0}{1} is outside the valid range for parameter \"{2}\" ({3}{1} .. {4}{1})", number, unit,
                setting.name, setting.least, setting.most)
            .raise();
    }
    for (const Unit& unit : units) {
        if (unit.base == setting.choices && number > 0 && number % std::llround(unit.size) == 0) {
            return fmt::format("{}{}", number / std::llround(unit.size), unit.name);
        }
    }
    return std::to_string(number);
}

std::string check_application_name(const Definition&, std::string_view proposed, std::string_view) {
    std::string clean;
    for (const char c : proposed.substr(0, limits::identifier_bytes)) {
        clean +=
            c >= ' ' && c <= '~' ? std::string{c} : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
    }
    return clean;
}

std::string check_encoding(const Definition& setting, std::string_view proposed, std::string_view) {
    const Encoding* const encoding = Encoding::find(proposed);
    if (encoding == nullptr) {
        invalid(setting, proposed).raise();
    }
    // Old JDBC drivers ask for this name, and insist on hearing it back.
    return std::string{proposed == "UNICODE" ? proposed : encoding->name()};
}

std::string check_date_style(const Definition& setting, std::string_view proposed, std::string_view current) {
    constexpr std::string_view styles = "ISO|SQL|Postgres|German";
    constexpr std::string_view order_words = "YMD|DMY|Euro|European|MDY|US|NonEuro|NonEuropean";
    constexpr std::string_view orders = "YMD|DMY|DMY|DMY|MDY|MDY|MDY|MDY";
    std::string_view style;
    std::string_view order;
    const auto choose = [&](std::string_view& part, std::string_view choice) {
        if (!part.empty() && part != choice) {
            invalid(setting, proposed).detail("Conflicting \"DateStyle\" specifications.").raise();
        }
        part = choice;
    };
    for (std::string_view rest = proposed; !rest.empty();) {
        const std::string_view word = trim(take_until(rest, ','));
        if (const auto as_style = index_in(styles, word)) {
            choose(style, choice_at(styles, *as_style));
        } else if (const auto as_order = index_in(order_words, word)) {
            choose(order, choice_at(orders, *as_order));
        } else if (equal_ignoring_case(word, "default")) {
            current = setting.initial;
        } else {
            invalid(setting, proposed)
                .detail(fmt::format("Unrecognized key word: \"{}\".", lowered(word)))
                .raise();
        }
    }
    const std::string_view current_style = take_until(current, ',');
    return fmt::format("{}, {}", style.empty() ? current_style : style,
                       !order.empty()      ? order
                       : style == "German" ? "DMY"
                                           : trim(current));
}

std::string check_zone(const Definition& setting, std::string_view proposed, std::string_view) {
    std::optional<std::string> zone = canonical_zone(proposed);
    if (!zone) {
        invalid(setting, proposed).raise();
    }
    return std::move(*zone);
}

} // namespace notifyd::sql
