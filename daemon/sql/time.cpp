#include "daemon/sql/time.hpp"

#include "daemon/sql/numbers.hpp"
#include "daemon/sql/settings.hpp"
#include "libcore/base/hash.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <charconv>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <filesystem>

namespace notifyd::sql {
namespace {

constexpr const char* zone_folder = "/usr/share/zoneinfo";
constexpr long most_offset_s = 168L * 3600 - 1;
constexpr std::int64_t us_per_s = 1'000'000;

/// [+-]H[:MM[:SS]] in seconds.
std::optional<long> parse_offset(std::string_view text) {
    const long sign = text.starts_with('-') ? -1 : 1;
    text.remove_prefix(sign < 0 || text.starts_with('+') ? 1 : 0);
    long seconds = 0;
    for (long unit = 3600; unit == 3600 || !text.empty(); unit /= 60) {
        const std::string_view field = take_until(text, ':');
        if (unit == 0 || field.empty() || field.size() > 3 || !std::ranges::all_of(field, is_digit)) {
            return std::nullopt;
        }
        seconds += unit * std::stol(std::string{field});
    }
    return seconds <= most_offset_s ? std::optional{sign * seconds} : std::nullopt;
}

std::string format_offset(long seconds, bool always_minutes = false) {
    const long size = std::labs(seconds);
    std::string text =
        fmt::format("{}{:02}:{:02}:{:02}", seconds < 0 ? '-' : '+', size / 3600, size / 60 % 60, size % 60);
    text.resize(text.size() - (size % 60 != 0 ? 0 : size % 3600 != 0 || always_minutes ? 3 : 6));
    return text;
}

std::string name_offset(long east_s) {
    const std::string east = format_offset(east_s);
    return fmt::format("<{}>{}{}", east, east_s < 0 ? '+' : '-', east.substr(1));
}

/// A POSIX zone without summer time, such as UTC+3 or <+05>-05. POSIX counts westwards.
struct FixedZone {
    std::string abbreviation;
    long east_s;
};

std::optional<FixedZone> parse_fixed_zone(std::string_view text) {
    std::string_view name{text.begin(), std::ranges::find_if_not(text, is_letter)};
    text.remove_prefix(name.size());
    if (name.empty() && text.starts_with('<')) {
        name = take_until(text, '>').substr(1);
    }
    const std::optional<long> west_s = parse_offset(text);
    return west_s ? std::optional{FixedZone{std::string{name}, -*west_s}} : std::nullopt;
}

/// Names ignore case, and files do not. Only entries that the folders list are followed.
std::optional<std::string> find_zone_file(std::string_view name) {
    namespace fs = std::filesystem;
    std::error_code error;
    fs::path found;
    while (!name.empty()) {
        const std::string_view part = take_until(name, '/');
        fs::directory_iterator entry{zone_folder / found, error};
        while (entry != fs::directory_iterator{} &&
               !equal_ignoring_case(entry->path().filename().native(), part)) {
            entry.increment(error);
        }
        if (entry == fs::directory_iterator{}) {
            return std::nullopt;
        }
        found /= entry->path().filename();
    }
    return fs::is_regular_file(zone_folder / found, error) ? std::optional{found.native()} : std::nullopt;
}

/// Without them any name is taken, and times are shown in UTC, which is still the right instant.
bool has_zone_files() {
    std::error_code error;
    return std::filesystem::exists(zone_folder, error);
}

std::optional<std::string> find_named_zone(std::string_view name) {
    thread_local NameMap<std::string> found_before; // It has no more entries than there are files.
    const std::string key = lowered(name);
    if (const auto known = found_before.find(key); known != found_before.end()) {
        return known->second;
    }
    if (!has_zone_files()) {
        return std::string{name};
    }
    std::optional<std::string> zone = find_zone_file(name);
    if (zone) {
        found_before.emplace(key, *zone);
    }
    return zone;
}

struct LocalTime {
    std::tm fields{};
    FixedZone zone;
    std::string fraction;

    std::string format(const char* pattern) const {
        std::array<char, 64> text{};
        return {text.data(), std::strftime(text.data(), text.size(), pattern, &fields)};
    }
};

/// The C library reads zone files only through the environment. A worker has one thread.
FixedZone zone_at(const std::string& name, std::time_t moment) {
    if (!has_zone_files()) {
        return {"UTC", 0};
    }
    const char* const outer = std::getenv("TZ");
    const std::string saved = outer != nullptr ? outer : "";
    setenv("TZ", (":" + name).c_str(), 1);
    tzset();
    std::tm local{};
    localtime_r(&moment, &local);
    FixedZone zone{local.tm_zone, local.tm_gmtoff};
    outer != nullptr ? setenv("TZ", saved.c_str(), 1) : unsetenv("TZ");
    tzset();
    return zone;
}

LocalTime local_time(std::int64_t unix_us, Context& context) {
    const std::string name = context.host().settings().get("TimeZone");
    const std::optional<FixedZone> fixed = name == "UTC" ? FixedZone{name, 0} : parse_fixed_zone(name);

    context.charge((fixed ? 32 : 1024) * limits::operation_work);
    LocalTime time{.zone = fixed ? *fixed : zone_at(name, unix_us / us_per_s)};
    const std::time_t shifted = unix_us / us_per_s + time.zone.east_s;
    gmtime_r(&shifted, &time.fields);
    time.fraction = fmt::format(".{:06}", unix_us % us_per_s);
    time.fraction.resize(time.fraction.find_last_not_of(".0") + 1);
    return time;
}

std::string_view output_timestamp(const Type&, Value value, Context& context) {
    const LocalTime time = local_time(value.integer(), context);
    const std::string style = context.host().settings().get("DateStyle");
    const bool day_first = style.ends_with("DMY");
    const std::string clock = time.format(" %T") + time.fraction;
    const std::string zone = " " + time.zone.abbreviation;
    if (style.starts_with("ISO")) {
        return context.copy(time.format("%F") + clock + format_offset(time.zone.east_s));
    }
    if (style.starts_with("Postgres")) {
        return context.copy(time.format(day_first ? "%a %d %b" : "%a %b %d") + clock + time.format(" %Y") +
                            zone);
    }
    return context.copy(time.format(style.starts_with("German") ? "%d.%m.%Y"
                                    : day_first                 ? "%d/%m/%Y"
                                                                : "%m/%d/%Y") +
                        clock + zone);
}

std::string_view send_timestamp(const Type&, Value value, Context& context) {
    constexpr std::int64_t year_2000_us = 946'684'800 * us_per_s;
    return big_endian(value.integer() - year_2000_us, 8, context);
}

} // namespace

const Codec codec::timestamp{nullptr, output_timestamp, nullptr, send_timestamp,
                             [](Value a, Value b) { return codec::integer.compare(a, b); }};

std::optional<std::string> canonical_zone(std::string_view text) {
    if (equal_ignoring_case(text, "UTC")) {
        return "UTC";
    }
    if (std::string_view rest = text; equal_ignoring_case(trim(take_until(rest, '\'')), "interval")) {
        const std::optional<long> east_s = parse_offset(trim(take_until(rest, '\'')));
        return east_s && rest.empty() ? std::optional{name_offset(*east_s)} : std::nullopt;
    }
    const auto allowed = [](char c) {
        return is_letter(c) || is_digit(c) || std::ranges::count(std::string_view{"/_+-:<>"}, c) > 0;
    };
    const std::string_view number = text.substr(text.starts_with('+') ? 1 : 0);
    if (double hours = 0;
        !number.empty() && std::from_chars(number.begin(), number.end(), hours).ptr == number.end()) {
        return std::abs(hours * 3600) <= most_offset_s ? std::optional{name_offset(std::lround(hours * 3600))}
                                                       : std::nullopt;
    }
    if (text.empty() || text.size() > 255 || text.front() == '/' || !std::ranges::all_of(text, allowed)) {
        return std::nullopt;
    }
    if (parse_fixed_zone(text)) {
        std::string upper{text};
        std::ranges::transform(upper, upper.begin(), to_upper);
        return upper;
    }
    return find_named_zone(text);
}

std::string format_iso8601(std::int64_t unix_us, Context& context) {
    const LocalTime time = local_time(unix_us, context);
    return time.format("%FT%T") + time.fraction + format_offset(time.zone.east_s, true);
}

} // namespace notifyd::sql
