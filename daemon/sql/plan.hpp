#pragma once

#include "daemon/sql/encoding.hpp"
#include "protocol/sql/statement.hpp"

#include <cstdint>
#include <memory>
#include <span>

namespace notifyd::sql {

using Oid = std::uint32_t;

class Plan {
public:
    static std::shared_ptr<const Plan>
    make(const Statement& statement, std::span<const Oid> declared_parameter_types, bool allow_parameters);
    std::span<const Oid> parameter_types() const;
    std::size_t column_count() const;
    std::size_t memory_bytes() const;
    void describe(std::span<const std::uint16_t> result_formats, const Encoding& encoding, Buffer& out) const;
};

} // namespace notifyd::sql
