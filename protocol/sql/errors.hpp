#pragma once

#include "libcore/base/error.hpp"

#include <fmt/core.h>

namespace notifyd::sql {

/// The codes that only SQL raises.
namespace state {
using namespace notifyd::sqlstate;
inline constexpr SqlState numeric_out_of_range{"22003"};
inline constexpr SqlState null_not_allowed{"22004"};
inline constexpr SqlState invalid_escape_sequence{"22025"};
inline constexpr SqlState invalid_text_representation{"22P02"};
inline constexpr SqlState invalid_binary_representation{"22P03"};
inline constexpr SqlState invalid_schema_name{"3F000"};
inline constexpr SqlState invalid_name{"42602"};
inline constexpr SqlState ambiguous_column{"42702"};
inline constexpr SqlState undefined_column{"42703"};
inline constexpr SqlState undefined_object{"42704"};
inline constexpr SqlState ambiguous_function{"42725"};
inline constexpr SqlState grouping_error{"42803"};
inline constexpr SqlState datatype_mismatch{"42804"};
inline constexpr SqlState wrong_object_type{"42809"};
inline constexpr SqlState cannot_coerce{"42846"};
inline constexpr SqlState undefined_function{"42883"};
inline constexpr SqlState undefined_table{"42P01"};
inline constexpr SqlState undefined_parameter{"42P02"};
inline constexpr SqlState ambiguous_parameter{"42P08"};
inline constexpr SqlState invalid_column_reference{"42P10"};
inline constexpr SqlState indeterminate_datatype{"42P18"};
inline constexpr SqlState statement_too_complex{"54001"};
inline constexpr SqlState too_many_columns{"54011"};
inline constexpr SqlState too_many_arguments{"54023"};
inline constexpr SqlState cannot_change_setting{"55P02"};
} // namespace state

/// An Error in the making: `problem(code, "no {}", name).hint("...").at(source, where).raise()`.
class [[nodiscard]] Problem {
public:
    explicit Problem(Error error) : error_{std::move(error)} {}
    Problem(SqlState code, fmt::string_view format, fmt::format_args arguments);
    Problem(const Problem&) = delete;
    ~Problem();

    Problem& hint(std::string_view text);
    Problem& detail(std::string_view text);
    /// `where` points into the query string `source`.
    Problem& at(std::string_view source, const char* where);
    [[noreturn]] void raise();

private:
    Error error_;
};

template <class... Arguments>
[[gnu::cold, gnu::noinline]] Problem problem(SqlState code, fmt::format_string<Arguments...> format,
                                             Arguments&&... arguments) {
    return {code, format, fmt::make_format_args(arguments...)};
}

/// Valid SQL that is out of scope.
Problem unsupported(std::string_view what);
[[noreturn]] void exceed_limit(std::string_view what, std::size_t limit);
[[noreturn]] void exceed_depth();
/// `bytes` is not valid UTF-8, or has a zero byte.
[[noreturn]] void reject_utf8(std::string_view bytes);

/// As PostgreSQL's messages show bytes: "0xc3 0x28".
std::string hex_bytes(std::string_view bytes);

} // namespace notifyd::sql
