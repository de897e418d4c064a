#pragma once

#include "config/config.hpp"

#include <span>
#include <stdexcept>
#include <string_view>
#include <variant>

namespace notifyd::config {

/// Settings that cannot be used. The text is one line, for the operator.
struct Invalid : std::runtime_error {
    using std::runtime_error::runtime_error;
};

enum class Kind { boolean, number, size, time, text, choice, path, address, addresses, texts, patterns };

/// Which values a setting takes.
struct Rule {
    Kind kind;
    std::uint64_t min = 0; ///< For numbers, sizes in bytes and times in milliseconds.
    std::uint64_t max = 0;
    std::vector<std::string_view> choices;
    bool required = false;
    bool secret = false; ///< Never shown, not even in an error about it.

    bool is_list() const { return kind == Kind::addresses || kind == Kind::texts || kind == Kind::patterns; }
};

enum class Applies { on_reload, on_restart };

struct Setting {
    std::string_view key;
    Rule rule;
    std::string_view help;
    Applies applies = Applies::on_reload; ///< For top-level keys; a table changes as a whole.
};

/// One row feeds the file, the flag, the variable, the children's copy, `notifyctl config` and the manual.
template <class Owner>
struct Row {
    std::variant<bool Owner::*, std::uint64_t Owner::*, Duration Owner::*, std::string Owner::*,
                 std::vector<std::string> Owner::*, Patterns Owner::*>
        member;
    Setting setting;
};

/// Defined for Config, User, Tls, Relay and Cluster.
template <class Owner>
std::span<const Row<Owner>> rows();

/// A [table] of the file, or a repeated [[table]].
struct Table {
    std::string_view name;
    bool repeated;
    Applies applies;
    std::vector<Setting> settings;
    std::string_view unique_key; ///< No two entries may have the same value for it.
};

[[nodiscard]] std::span<const Setting> top_level_settings();
[[nodiscard]] std::span<const Table> tables();

template <>
std::span<const Row<Config>> rows();
template <>
std::span<const Row<User>> rows();
template <>
std::span<const Row<Tls>> rows();
template <>
std::span<const Row<Relay>> rows();
template <>
std::span<const Row<Cluster>> rows();

} // namespace notifyd::config
