#pragma once

// PostgreSQL's rules for beginning and ending transactions. What returns bool may pause (see Client).

#include "daemon/broker/client.hpp"

namespace notifyd::broker {

/// Begins an implicit transaction unless there is one. In a failed block, throws 25P02 for all but
/// a statement that ends it.
void enter(Client& client, const sql::Statement* statement);

/// Makes the LISTENs take effect, and hands the notifications to the Publisher.
bool commit(Client& client);
inline bool commit_if_implicit(Client& client) {
    return (client.state != TransactionState::implicit && client.state != TransactionState::implicit_block) ||
           commit(client);
}

/// After an ERROR: a block fails, and anything else is rolled back.
void fail(Client& client);

void run_begin(Client& client, const sql::Statement& statement);
/// COMMIT or ROLLBACK. A failed block changes the tag.
bool run_end(Client& client, const sql::Statement& statement, std::string_view& tag);
/// It always rolls back, as in a PostgreSQL without two-phase commit.
bool run_prepare_transaction(Client& client, const sql::Statement& statement, std::string_view& tag);
/// SAVEPOINT, RELEASE or ROLLBACK TO.
void run_savepoint(Client& client, const sql::Statement& statement);

} // namespace notifyd::broker
