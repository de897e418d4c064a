#include "config/units.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <vector>

namespace notifyd::config {
namespace {

struct Unit {
    std::uint64_t factor;
    std::string_view shown;
    std::vector<std::string_view> spellings;
};

const std::vector<Unit> size_units{
    {1ULL << 40, "TiB", {"t", "tb", "ti", "tib"}}, {1 << 30, "GiB", {"g", "gb", "gi", "gib"}},
    {1 << 20, "MiB", {"m", "mb", "mi", "mib"}},    {1 << 10, "KiB", {"k", "kb", "ki", "kib"}},
    {1, "", {"", "b", "byte", "bytes"}},
};

const std::vector<Unit> time_units{
    {86'400'000, "d", {"d", "day", "days"}},
    {3'600'000, "h", {"h", "hr", "hour", "hours"}},
    {60'000, "min", {"m", "min", "mins", "minute", "minutes"}},
    {1000, "s", {"s", "sec", "secs", "second", "seconds"}},
    {1, "ms", {"ms", "msec", "millisecond", "milliseconds"}},
};

std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
    double amount = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), amount);
    if (error != std::errc{} || end != digits.data() + digits.size()) {
        return std::nullopt;
    }
    std::string suffix = lower_case(text.substr(digits.size()));
    suffix.erase(0, suffix.find_first_not_of(' '));
    for (const Unit& unit : units) {
        // A fraction of the smallest unit is likelier to be a thousands separator, as in "8.000".
        if (std::ranges::count(unit.spellings, suffix) != 0 &&
            (unit.factor > 1 || digits.find('.') == std::string_view::npos)) {
            constexpr double beyond_any_limit = 1e18;
            return std::llround(std::min(amount * static_cast<double>(unit.factor), beyond_any_limit));
        }
    }
    return std::nullopt;
}

std::string format_quantity(std::uint64_t amount, std::span<const Unit> units) {
    const auto unit = std::find_if(units.begin(), units.end() - 1, [&](const Unit& each) {
        return amount != 0 && amount % each.factor == 0;
    });
    return std::to_string(amount / unit->factor).append(unit->shown);
}

} // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
    return parse_quantity(text, size_units);
}

std::optional<std::uint64_t> parse_time(std::string_view text) {
    return parse_quantity(text, time_units);
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
    static const Unit one{1, "", {""}};
    return parse_quantity(text, {&one, 1});
}

std::string format_size(std::uint64_t bytes) {
    return format_quantity(bytes, size_units);
}

std::string format_time(std::uint64_t ms) {
    return format_quantity(ms, time_units);
}

std::optional<Address> parse_address(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) {
        return std::nullopt;
    }
    std::string_view host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
        host = host.substr(1, host.size() - 2);
    } else if (host.find(':') != std::string_view::npos) {
        return std::nullopt;
    }
    const auto port = parse_number(text.substr(colon + 1));
    if (host.empty() || host.find_first_of(" ,/[]") != std::string_view::npos || !port ||
        *port > UINT16_MAX) {
        return std::nullopt;
    }
    return Address{std::string{host}, static_cast<std::uint16_t>(*port)};
}

std::string lower_case(std::string_view text) {
    std::string lower{text};
    std::ranges::transform(lower, lower.begin(), [](unsigned char byte) { return std::tolower(byte); });
    return lower;
}

} // namespace notifyd::config
