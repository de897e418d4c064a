#pragma once

#include "daemon/sql/value.hpp"
#include "protocol/pg/wire.hpp"

#include <compare>
#include <optional>

namespace notifyd::sql {

using Oid = std::uint32_t;

struct Type;

/// A type's text and binary forms. A null member is one that notifyd does not have.
struct Codec {
    /// `text` is UTF-8, and lasts as long as the result.
    Value (*input)(const Type&, std::string_view text, Context&);
    /// UTF-8.
    std::string_view (*output)(const Type&, Value, Context&);
    /// Text inside a binary form is in the client's encoding.
    Value (*receive)(const Type&, pg::FieldReader&, Context&);
    std::string_view (*send)(const Type&, Value, Context&);
    std::weak_ordering (*compare)(Value, Value);
};

enum class Category : std::uint8_t { unknown, boolean, number, string, array, other };

struct Type {
    Oid oid;
    std::string_view name;    ///< As in pg_type.
    std::string_view display; ///< As in messages.
    std::int16_t bytes;       ///< -1 if it varies.
    Category category;
    const Codec* codec;
    std::string_view routines; ///< What the names of PostgreSQL's I/O functions for it start with.
    const Type* element = nullptr;
    int rank = 0; ///< A number converts unasked to one of a higher rank.

    Value input(std::string_view text, Context& context) const;
    Value receive(pg::FieldReader& reader, Context& context) const;
    std::string_view output(Value value, Context& context) const {
        return codec->output(*this, value, context);
    }
    std::string_view send(Value value, Context& context) const;
    [[noreturn]] void reject_input(std::string_view text) const;
};

namespace codec {
extern const Codec text, name, boolean, nothing, none, catalog_name, integer, real, numeric, json, timestamp,
    array;
}

namespace type {
/// Of a string literal, NULL or a parameter, until its use decides.
inline constexpr Type unknown{705, "unknown", "unknown", -2, Category::unknown, &codec::text, "unknown"};
inline constexpr Type boolean{16, "bool", "boolean", 1, Category::boolean, &codec::boolean, "bool"};
inline constexpr Type text{25, "text", "text", -1, Category::string, &codec::text, "text"};
inline constexpr Type varchar{1043,         "varchar", "character varying", -1, Category::string,
                              &codec::text, "varchar"};
inline constexpr Type name{19, "name", "name", 64, Category::string, &codec::name, "name"};
inline constexpr Type int2{21, "int2", "smallint", 2, Category::number, &codec::integer, "int2", nullptr, 1};
inline constexpr Type int4{23, "int4", "integer", 4, Category::number, &codec::integer, "int4", nullptr, 2};
inline constexpr Type int8{20, "int8", "bigint", 8, Category::number, &codec::integer, "int8", nullptr, 3};
inline constexpr Type numeric{1700,       "numeric", "numeric", -1, Category::number, &codec::numeric,
                              "numeric_", nullptr,   4};
inline constexpr Type float8{
    701, "float8", "double precision", 8, Category::number, &codec::real, "float8", nullptr, 5};
inline constexpr Type json{114, "json", "json", -1, Category::other, &codec::json, "json_"};
inline constexpr Type nothing{2278, "void", "void", 4, Category::other, &codec::nothing, "void_"};
inline constexpr Type timestamptz{
    1184, "timestamptz", "timestamp with time zone", 8, Category::other, &codec::timestamp, "timestamptz_"};

// Only for the answers to catalog queries.
inline constexpr Type oid{26, "oid", "oid", 4, Category::other, &codec::integer, "oid"};
inline constexpr Type letter{18, "char", "\"char\"", 1, Category::other, &codec::text, "char"};
inline constexpr Type regproc{24, "regproc", "regproc", 4, Category::other, &codec::catalog_name, "regproc"};
inline constexpr Type jsonb{3802, "jsonb", "jsonb", -1, Category::other, &codec::none, "jsonb_"};
} // namespace type

/// Arrays come after their elements.
std::span<const Type* const> all_types();
/// These three return null if there is none.
const Type* find_type(Oid oid);
const Type* find_type(std::string_view name);
const Type* array_of(const Type& element);

/// Any unique start of true, false, yes, no, on or off; 1 or 0.
std::optional<bool> parse_bool(std::string_view text);

} // namespace notifyd::sql
