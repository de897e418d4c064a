#include "daemon/sql/plan.hpp"

#include "daemon/sql/binder.hpp"

namespace notifyd::sql {

std::shared_ptr<const Plan> Plan::make(const Statement& statement,
                                       std::span<const Oid> declared_parameter_types, bool allow_parameters) {
    if (statement.kind == StatementKind::unsupported) {
        refuse(statement);
    }
    const auto& query = details_of<Query>(statement);
    const bool prepare = statement.kind == StatementKind::prepare;
    auto plan = std::make_shared<Plan>();
    Binder binder{query.source, plan->arena_, allow_parameters || prepare};
    for (const Expr& declared : query.parameter_types) {
        binder.declare(declared);
    }
    for (const Oid declared : prepare ? std::span<const Oid>{} : declared_parameter_types) {
        binder.declare(declared);
    }
    plan->program_ = binder.bind(query);

    const std::span<Oid> oids = plan->arena_.array<Oid>(plan->program_.parameters.size());
    std::ranges::transform(plan->program_.parameters, oids.begin(), &Type::oid);
    plan->parameter_types_ = oids;
    return plan;
}

void Plan::describe(std::span<const std::uint16_t> result_formats, const Encoding& encoding,
                    Buffer& out) const {
    constexpr std::size_t field_bytes = 18;
    Buffer scratch;
    if (encoding.converts()) { // So that a name that cannot be sent leaves no half of a frame.
        for (const Column& column : program_.columns) {
            encoding.from_utf8(column.name, scratch);
        }
    }
    pg::FrameWriter frame{out, 'T'};
    frame.u16(column_count());
    for (std::size_t index = 0; index < column_count(); ++index) {
        const Column& column = program_.columns[index];
        const Type& type = *column.value->type;
        frame.string(encoding.from_utf8(column.name, scratch));
        // No table and no column of one; the type and its size; no modifier; the format.
        char* const field = out.extend(field_bytes);
        std::memset(field, 0, 6);
        pg::store_u32(field + 6, type.oid);
        pg::store_u32(field + 10, static_cast<std::uint32_t>(type.bytes) << 16 | 0xFFFF);
        pg::store_u32(field + 14, 0xFFFF0000 | format_of(result_formats, index));
    }
    frame.finish();
}

} // namespace notifyd::sql
