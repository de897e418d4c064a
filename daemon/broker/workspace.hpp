#pragma once

#include "daemon/broker/transaction.hpp"

namespace notifyd::broker {

/// How far a Query message has got.
struct QueryProgress {
    enum class Stage { none, start, rows, complete };

    Stage stage = Stage::none; ///< Of the current statement; none between messages.
    std::size_t statement = 0;
    std::string_view tag;
    sql::Script script;
    Buffer text; ///< A copy, once the query has had to pause or be converted.
};

/// What a session borrows while it is in a request or a transaction.
struct Workspace {
    Transaction transaction;
    QueryProgress query;
    std::vector<sql::Parameter> parameters;
    Buffer converted;
    std::int64_t slice_end_ms = 0;

    std::size_t memory_bytes() const {
        return transaction.memory_bytes() + query.script.memory_bytes() + query.text.capacity() +
               parameters.capacity() * sizeof(sql::Parameter) + converted.capacity();
    }
};

} // namespace notifyd::broker
