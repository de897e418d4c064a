#pragma once

#include "daemon/sql/node.hpp"

namespace notifyd::sql {

struct Function {
    enum Trait : std::uint8_t {
        takes_null = 1,
        takes_anything = 2, ///< Any number of arguments of any type.
        takes_array = 4,    ///< One array, whose element type is the result's.
        yields_rows = 8,    ///< See Program::source.
        yields_series = 16,
    };

    std::string_view name;
    const Type* result;
    std::array<const Type*, 3> parameters;
    Implementation run;
    int traits = 0;
    std::string_view columns; ///< The names of its output columns, as "a|b", if it gives them any.

    std::size_t arity() const {
        return parameters.size() - static_cast<std::size_t>(std::ranges::count(parameters, nullptr));
    }
    bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// The overloads of a name.
std::span<const Function> find_functions(std::string_view name);

/// The arguments, as items.
Value collect(const Call& call);

} // namespace notifyd::sql
