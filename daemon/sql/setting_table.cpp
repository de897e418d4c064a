#include "daemon/sql/setting_table.hpp"

#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <array>

namespace notifyd::sql {
namespace {

using enum Definition::Trait;

constexpr std::string_view isolation_levels = "serializable|repeatable read|read committed|read uncommitted";

constexpr auto table = std::to_array<Definition>({
    {"application_name", "", check_application_name, reported},
    {"client_encoding", "UTF8", check_encoding, reported},
    {"client_min_messages", "notice", check_choice, 0,
     "debug5|debug4|debug3|debug2|debug1|log|notice|warning|error"},
    {"notifyd.positions", "off", check_bool},
    {"DateStyle", "ISO, MDY", check_date_style, reported | list},
    {"TimeZone", "UTC", check_zone, reported},
    {"extra_float_digits", "1", check_number, 0, "", -15, 3},
    {"search_path", "\"$user\", public", check_text, list | quoted},
    {"standard_conforming_strings", "on", check_always_on, reported},
    {"session_authorization", "", check_text, reported | of_identity},
    {"role", "none", check_text, of_identity},

    {"default_transaction_isolation", "read committed", check_choice, 0, isolation_levels},
    {"transaction_isolation", "", check_choice, of_transaction, isolation_levels},
    {"default_transaction_read_only", "off", check_bool, reported},
    {"transaction_read_only", "", check_bool, of_transaction},
    {"default_transaction_deferrable", "off", check_bool},
    {"transaction_deferrable", "", check_bool, of_transaction},

    {"statement_timeout", "0", check_number, 0, "ms"},
    {"lock_timeout", "0", check_number, 0, "ms"},
    {"transaction_timeout", "0", check_number, 0, "ms"},
    {"idle_in_transaction_session_timeout", "0", check_number, 0, "ms"},
    {"idle_session_timeout", "0", check_number, 0, "ms"},

    {"server_version", server_version, nullptr, reported},
    {"server_version_num", "180000", nullptr},
    {"server_encoding", "UTF8", nullptr, reported},
    {"integer_datetimes", "on", nullptr, reported},
    {"is_superuser", "off", nullptr, reported},
    {"in_hot_standby", "off", nullptr, reported},
    {"max_identifier_length", "63", nullptr},

    // Connection strings and frameworks set these. There is nothing here for them to affect.
    {"IntervalStyle", "postgres", check_choice, reported, "postgres|postgres_verbose|sql_standard|iso_8601"},
    {"bytea_output", "hex", check_choice, 0, "escape|hex"},
    {"xmloption", "content", check_choice, 0, "content|document"},
    {"plan_cache_mode", "auto", check_choice, 0, "auto|force_generic_plan|force_custom_plan"},
    {"synchronous_commit", "on", check_choice, 0, "local|remote_write|remote_apply|on|off"},
    {"escape_string_warning", "on", check_bool},
    {"check_function_bodies", "on", check_bool},
    {"row_security", "on", check_bool},
    {"jit", "on", check_bool},
    {"geqo", "on", check_bool},
    {"work_mem", "4MB", check_number, 0, "kB", 64},
    {"lc_messages", "C", check_text},
    {"lc_monetary", "C", check_text},
    {"lc_numeric", "C", check_text},
    {"lc_time", "C", check_text},
    {"default_tablespace", "", check_text},
});

} // namespace

std::span<const Definition> definitions() {
    return table;
}

const Definition* find_definition(std::string_view name) {
    const auto* const found = std::ranges::find_if(
        table, [&](const Definition& each) { return equal_ignoring_case(each.name, name); });
    return found == table.end() ? nullptr : found;
}

std::string_view canonical_setting_name(std::string_view name) {
    const Definition* const known = find_definition(name);
    if (known == nullptr && name.find('.') == std::string_view::npos) {
        reject_setting_name(name);
    }
    return known != nullptr ? known->name : name;
}

void reject_setting_name(std::string_view name) {
    problem(state::undefined_object, "unrecognized configuration parameter \"{}\"", name).raise();
}

} // namespace notifyd::sql
