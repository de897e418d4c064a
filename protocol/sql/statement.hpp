#pragma once

#include <span>
#include <string_view>

namespace notifyd::sql {

enum class StatementKind {
    notify,   ///< name, payload
    listen,   ///< name
    unlisten, ///< name
    unlisten_all,
    do_block,            ///< body: listen, unlisten, unlisten_all and notify statements
    begin,               ///< details: the modes, if any, for Settings::apply
    commit,              ///< chain
    rollback,            ///< chain
    prepare_transaction, ///< Ends the transaction without committing it: two-phase commit is disabled
    savepoint,           ///< name
    release,             ///< name
    rollback_to,         ///< name
    set,                 ///< Every form of SET and RESET, for Settings::apply
    query,               ///< SELECT and SHOW, for Plan, which refuses those that are out of scope
    prepare,             ///< name; details for Plan
    execute,             ///< name; details for Cursor::open_execute
    deallocate,          ///< name
    deallocate_all,
    discard_all,
    close, ///< name
    close_all,
    no_effect,   ///< DISCARD PLANS, SEQUENCES and TEMP: there is nothing to discard
    unsupported, ///< Valid SQL that is out of scope: 0A000 when it is planned or run. name: what it is
};

struct Details;

/// Its views point into the parsed text or into the Script, and last as long as both do.
struct Statement {
    StatementKind kind;
    bool chain = false;
    std::string_view tag; ///< A literal: the command tag. "SELECT" gets its row count from the session.
    std::string_view name;
    std::string_view payload;
    const Details* details = nullptr;
};

/// The statements inside a do_block.
std::span<const Statement> body_of(const Statement& do_block);

/// Throws the error of an unsupported statement.
[[noreturn]] void refuse(const Statement& unsupported);

} // namespace notifyd::sql
