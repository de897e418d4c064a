#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

namespace notifyd::control {

inline constexpr std::size_t default_limit = 100;

enum class Type { text, number };

struct Argument {
    std::string_view name;
    Type type; ///< A number is whole and not negative.
    std::string_view help;
    bool required = false;
};

struct Command {
    std::string_view name;
    std::string_view help;
    std::vector<Argument> arguments;
};

/// The one table behind the daemon's checks, `help`, notifyctl's command line and the manual.
[[nodiscard]] std::span<const Command> commands();

} // namespace notifyd::control
