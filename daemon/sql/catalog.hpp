#pragma once

// The catalog queries that drivers send as they connect.

#include "daemon/sql/node.hpp"

#include <vector>

namespace notifyd::sql {

struct CatalogAnswer {
    std::vector<std::pair<std::string_view, const Type*>> columns;
    Value rows;            ///< Items, row after row.
    const Type* parameter; ///< The type of $1, if it has one. It picks a row with select_catalog_row.
};

std::optional<CatalogAnswer> answer_catalog_query(const Query& foreign, Context& context);

/// Arguments: the rows, their width, and the value that the first column must have.
Value select_catalog_row(const Call& call);

} // namespace notifyd::sql
