#pragma once

#include "daemon/sql/plan.hpp"
#include "libcore/base/hash.hpp"
#include "protocol/sql/script.hpp"

#include <optional>

namespace notifyd::broker {

/// A statement prepared through the protocol or by PREPARE.
struct Prepared {
    Buffer text; ///< With its zero byte. The statement's views point into it.
    sql::Script script;
    std::vector<sql::Oid> declared_types;
    std::optional<sql::Statement> statement; ///< None for an empty query.
    std::shared_ptr<const sql::Plan> plan;   ///< If it is a query.

    std::span<const sql::Oid> parameter_types() const {
        return plan ? plan->parameter_types() : declared_types;
    }
    std::size_t memory_bytes() const {
        return sizeof *this + text.capacity() + script.memory_bytes() +
               sizeof(sql::Oid) * declared_types.capacity() + (plan ? plan->memory_bytes() : 0);
    }
};

/// A session's prepared statements. The protocol and SQL share the names, and "" is the unnamed one.
class PreparedStatements {
public:
    using Pointer = std::shared_ptr<Prepared>;

    /// Throws 26000 if there is none.
    const Pointer& find(std::string_view name) {
        if (name.empty() && unnamed_is_set_) {
            return unnamed_;
        }
        return last_found_ != nullptr && same_text(last_found_->first, name) ? last_found_->second
                                                                             : look_up(name);
    }
    void add(std::string_view name, Pointer prepared);
    bool remove(std::string_view name);
    void remove_all_named();

    /// Ends the unnamed statement. Its memory and plan are kept for the next one, which is often alike.
    void drop_unnamed() { unnamed_is_set_ = false; }
    Pointer recycle_unnamed();

    std::size_t memory_bytes() const { return named_bytes_ + (unnamed_ ? unnamed_->memory_bytes() : 0); }

private:
    const Pointer& look_up(std::string_view name);

    NameMap<Pointer> named_;
    const NameMap<Pointer>::value_type* last_found_ = nullptr;
    std::size_t named_bytes_ = 0;
    Pointer unnamed_;
    bool unnamed_is_set_ = false;
};

/// As in PostgreSQL, only the first 63 bytes of a statement's or portal's name count.
inline std::string_view significant_part(std::string_view name) {
    return name.substr(0, 63);
}

} // namespace notifyd::broker
