#pragma once

#include "daemon/sql/encoding.hpp"
#include "daemon/sql/node.hpp"

#include <memory>

namespace notifyd::sql {

/// A SELECT or SHOW with its types resolved. It owns all that it needs and belongs to no session.
class Plan {
public:
    /// For the kinds query and prepare. PREPARE has its own list of types, and always allows parameters.
    static std::shared_ptr<const Plan>
    make(const Statement& statement, std::span<const Oid> declared_parameter_types, bool allow_parameters);

    std::span<const Oid> parameter_types() const { return parameter_types_; }
    std::size_t column_count() const { return program_.columns.size(); }
    std::size_t memory_bytes() const { return sizeof *this + arena_.capacity(); }
    const Program& program() const { return program_; }

    /// Appends RowDescription. As in Bind, there is no format, one for all columns, or one for each.
    void describe(std::span<const std::uint16_t> result_formats, const Encoding& encoding, Buffer& out) const;

private:
    Arena arena_;
    Program program_;
    std::span<const Oid> parameter_types_;
};

inline std::uint16_t format_of(std::span<const std::uint16_t> result_formats, std::size_t column) {
    return result_formats.empty() ? 0 : result_formats[result_formats.size() == 1 ? 0 : column];
}

} // namespace notifyd::sql
