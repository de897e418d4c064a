#pragma once

// What SET and SHOW know. A value is always kept as SHOW gives it.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace notifyd::sql {

/// Drivers parse this, so it starts as PostgreSQL's does.
inline constexpr std::string_view server_version = "18.0 (notifyd " NOTIFYD_VERSION ")";

struct Definition;

/// Returns the value to keep, or throws.
using Check = std::string (*)(const Definition&, std::string_view proposed, std::string_view current);

struct Definition {
    enum Trait : std::uint8_t {
        reported = 1,       ///< In ParameterStatus.
        list = 2,           ///< SET takes several values,
        quoted = 4,         ///< which are identifiers.
        of_transaction = 8, ///< It starts each transaction as the setting before it in the table.
        of_identity = 16,   ///< It can only name the session's own user.
    };

    std::string_view name;
    std::string_view initial;
    Check check; ///< Null if it cannot be changed.
    int traits = 0;
    std::string_view choices; ///< Of an enumeration, as "a|b"; or a number's unit.
    std::int64_t least = 0;
    std::int64_t most = INT32_MAX;

    bool has(Trait trait) const { return (traits & trait) != 0; }
};

std::span<const Definition> definitions();
/// Ignores case. Null if there is none.
const Definition* find_definition(std::string_view name);
/// Throws unless it is a known setting, or has a dot as an application's own do.
std::string_view canonical_setting_name(std::string_view name);
[[noreturn]] void reject_setting_name(std::string_view name);

// setting_values.cpp
std::string check_text(const Definition& setting, std::string_view proposed, std::string_view current);
std::string check_bool(const Definition& setting, std::string_view proposed, std::string_view current);
std::string check_always_on(const Definition& setting, std::string_view proposed, std::string_view current);
std::string check_choice(const Definition& setting, std::string_view proposed, std::string_view current);
std::string check_number(const Definition& setting, std::string_view proposed, std::string_view current);
std::string check_application_name(const Definition& setting, std::string_view proposed,
                                   std::string_view current);
std::string check_encoding(const Definition& setting, std::string_view proposed, std::string_view current);
std::string check_date_style(const Definition& setting, std::string_view proposed, std::string_view current);
std::string check_zone(const Definition& setting, std::string_view proposed, std::string_view current);
/// In the setting's own unit.
std::int64_t parse_setting_number(const Definition& setting, std::string_view text);

} // namespace notifyd::sql
