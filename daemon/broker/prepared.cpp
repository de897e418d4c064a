#include "daemon/broker/prepared.hpp"

#include "daemon/broker/limits.hpp"

#include <fmt/format.h>

namespace notifyd::broker {

const PreparedStatements::Pointer& PreparedStatements::look_up(std::string_view name) {
    const auto found = named_.find(significant_part(name));
    if (found == named_.end()) {
        throw Error{sqlstate::invalid_sql_statement_name,
                    name.empty() ? "unnamed prepared statement does not exist"
                                 : fmt::format("prepared statement \"{}\" does not exist", name)};
    }
    last_found_ = &*found;
    return found->second;
}

void PreparedStatements::add(std::string_view name, Pointer prepared) {
    if (name.empty()) {
        unnamed_ = std::move(prepared);
        unnamed_is_set_ = true;
        return;
    }
    const std::size_t bytes = prepared->memory_bytes();
    if (named_.size() >= limits::prepared_statements || named_bytes_ + bytes > limits::statement_bytes) {
        throw Error{sqlstate::program_limit_exceeded,
                    fmt::format("too many prepared statements: a session may have {}, in {} MiB",
                                limits::prepared_statements, limits::statement_bytes >> 20),
                    "Deallocate those that are no longer used."};
    }
    if (!named_.emplace(significant_part(name), std::move(prepared)).second) {
        throw Error{sqlstate::duplicate_prepared_statement,
                    fmt::format("prepared statement \"{}\" already exists", name)};
    }
    named_bytes_ += bytes;
}

bool PreparedStatements::remove(std::string_view name) {
    if (name.empty()) {
        return std::exchange(unnamed_is_set_, false);
    }
    const auto found = named_.find(significant_part(name));
    if (found == named_.end()) {
        return false;
    }
    named_bytes_ -= found->second->memory_bytes();
    last_found_ = nullptr;
    named_.erase(found);
    return true;
}

void PreparedStatements::remove_all_named() {
    named_ = {};
    last_found_ = nullptr;
    named_bytes_ = 0;
}

PreparedStatements::Pointer PreparedStatements::recycle_unnamed() {
    unnamed_is_set_ = false;
    Pointer old = std::move(unnamed_);
    return old.use_count() == 1 ? old : std::make_shared<Prepared>(); // A portal may still run the old one.
}

} // namespace notifyd::broker
