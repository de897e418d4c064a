#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

namespace notifyd {

/// Five characters from PostgreSQL's table of error codes. It refers to a literal.
struct SqlState {
    std::string_view code;
    friend constexpr bool operator==(SqlState, SqlState) = default;
};

namespace sqlstate {

inline constexpr SqlState connection_failure{"08006"};
inline constexpr SqlState protocol_violation{"08P01"};
inline constexpr SqlState feature_not_supported{"0A000"};
inline constexpr SqlState character_not_in_repertoire{"22021"};
inline constexpr SqlState invalid_parameter_value{"22023"};
inline constexpr SqlState untranslatable_character{"22P05"};
inline constexpr SqlState active_sql_transaction{"25001"};
inline constexpr SqlState no_active_sql_transaction{"25P01"};
inline constexpr SqlState in_failed_sql_transaction{"25P02"};
inline constexpr SqlState idle_in_transaction_session_timeout{"25P03"};
inline constexpr SqlState transaction_timeout{"25P04"};
inline constexpr SqlState invalid_sql_statement_name{"26000"};
inline constexpr SqlState invalid_authorization{"28000"};
inline constexpr SqlState invalid_password{"28P01"};
inline constexpr SqlState invalid_cursor_name{"34000"};
inline constexpr SqlState invalid_savepoint{"3B001"};
inline constexpr SqlState insufficient_privilege{"42501"};
inline constexpr SqlState syntax_error{"42601"};
inline constexpr SqlState name_too_long{"42622"};
inline constexpr SqlState duplicate_cursor{"42P03"};
inline constexpr SqlState duplicate_prepared_statement{"42P05"};
inline constexpr SqlState disk_full{"53100"};
inline constexpr SqlState out_of_memory{"53200"};
inline constexpr SqlState too_many_connections{"53300"};
inline constexpr SqlState configuration_limit_exceeded{"53400"};
inline constexpr SqlState program_limit_exceeded{"54000"};
inline constexpr SqlState object_not_in_prerequisite_state{"55000"};
inline constexpr SqlState query_canceled{"57014"};
inline constexpr SqlState admin_shutdown{"57P01"};
inline constexpr SqlState idle_session_timeout{"57P05"};
inline constexpr SqlState io_error{"58030"};
/// notifyd's own: notifications were or would be missed, so the application must resynchronise.
inline constexpr SqlState history_lost{"NF001"};
} // namespace sqlstate

/// A client's mistake, or a condition that the client must hear of. Also the content of a notice.
struct Error : std::exception {
    Error(SqlState code, std::string text, std::string advice = {})
        : state{code}, message{std::move(text)}, hint{std::move(advice)} {}
    const char* what() const noexcept override { return message.c_str(); }

    SqlState state;
    std::string message;
    std::string hint;
    std::string detail;
    std::size_t position = 0; ///< In characters from 1, within the query; 0 for none.
};

} // namespace notifyd
