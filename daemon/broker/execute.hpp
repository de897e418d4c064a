#pragma once

// Running one statement, the same for both protocols.

#include "daemon/broker/client.hpp"

namespace notifyd::broker {

/// Points a portal at a statement, or at the one that an EXECUTE names. If that returns rows, it also
/// gives the portal a plan and opens its cursor. `plan` is the statement's own, if it has one.
void bind_portal(Client& client, Portal& portal, const sql::Statement& statement,
                 const std::shared_ptr<const sql::Plan>& plan, std::span<const sql::Parameter> parameters);

/// Runs a statement that returns no rows, and sets its tag. It may close any portal, and may pause.
bool run_command(Client& client, const sql::Statement& statement, std::string_view& tag);

enum class Streamed { all, to_limit, paused };

/// Sends rows until there are no more, or the portal's count reaches `max_rows`, unless that is zero.
Streamed stream_rows(Client& client, Portal& portal, std::uint64_t max_rows);

[[gnu::always_inline]] inline void write_tag(Client& client, std::string_view tag, std::uint64_t rows) {
    if (same_text(tag, "SELECT")) {
        pg::write_select_complete(client.replies(), rows);
    } else {
        pg::write_complete(client.replies(), tag);
    }
}

/// Parses UTF-8 text, and sends the parser's notices.
void parse_script(Client& client, sql::Script& script, std::string_view text);
void send_notices(Client& client, const sql::Script& script);

} // namespace notifyd::broker
