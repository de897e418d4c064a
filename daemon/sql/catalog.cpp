#include "daemon/sql/catalog.hpp"

#include "protocol/sql/errors.hpp"
#include "protocol/sql/lexer.hpp"

namespace notifyd::sql {
namespace {

enum class Rows { none, every_type, types_with_arrays };

struct KnownQuery {
    /// Its tokens. "~" stands for any tokens, where versions of a driver differ.
    std::string_view shape;
    /// Each is the name of a field, or name=field.
    std::string_view columns;
    Rows rows = Rows::none;
    const Type* parameter = nullptr;
};

constexpr auto known_queries = std::to_array<KnownQuery>({
    // postgres.js 3 and 4
    {"select b.oid, b.typarray from pg_catalog.pg_type a left join pg_catalog.pg_type b on b.oid = a.typelem "
     "where a.typcategory = 'A' ~",
     "oid|typarray", Rows::types_with_arrays},
    {"select oid::int, typelem::int as element, typdelim as delimiter, typbasetype::int as base, typtype as "
     "kind "
     "from pg_catalog.pg_type where typtype = 'd' ~",
     "oid=int|element=int|delimiter=typdelim|base=int|kind=typtype"},
    // Sequelize
    {"with ranges as (select pg_range.rngtypid, ~) select pg_type.typname, pg_type.typtype, pg_type.oid, "
     "pg_type.typarray, ranges.rngtypname, ranges.rngtypid, ranges.rngtyparray from pg_type ~",
     "typname|typtype|oid|typarray|rngtypname=typname|rngtypid=oid|rngtyparray=oid"},
    // SQLAlchemy's search for hstore, with psycopg 2 and psycopg 3
    {"select t.oid, ~ from pg_type t join pg_namespace ns on typnamespace = ns.oid where typname = 'hstore'",
     "oid|typarray"},
    {"select typname as name, oid, typarray as array_oid, oid::regtype::text as regtype, typdelim as "
     "delimiter "
     "from pg_type t where t.oid = to_regtype($1) order by t.oid",
     "name=typname|oid|array_oid=typarray|regtype|delimiter=typdelim", Rows::none, &type::text},
    {"select typname as name, oid, typarray as array_oid, oid::regtype::text as regtype, typdelim as "
     "delimiter "
     "from pg_type t where t.oid = to_regtype('hstore' ~",
     "name=typname|oid|array_oid=typarray|regtype|delimiter=typdelim"},
    // asyncpg's set_type_codec, which SQLAlchemy calls for json and jsonb
    {"select t.oid, t.typelem as elemtype, t.typtype as kind from pg_catalog.pg_type as t where t.oid = $1",
     "oid|elemtype=typelem|kind=typtype", Rows::every_type, &type::oid},
    // Active Record
    {"select t.oid, t.typname from pg_type as t where t.typname in (~)", "oid|typname"},
    {"select t.oid, t.typname, t.typelem, t.typdelim, t.typinput, r.rngsubtype, t.typtype, t.typbasetype "
     "from pg_type as t left join pg_range as r on oid = rngtypid ~",
     "oid|typname|typelem|typdelim|typinput|rngsubtype=zero|typtype|typbasetype=zero"},
    // r2dbc
    {"select oid, * from pg_catalog.pg_type where typname in ('hstore' ~",
     "oid|oid|typname|typtype|typelem|typarray"},
    // Postgrex
    {"select t.oid, t.typname, t.typsend, t.typreceive, t.typoutput, t.typinput, ~ from pg_type as t ~",
     "oid|typname|typsend|typreceive|typoutput|typinput|coalesce=typelem|coalesce=zero|array=attributes",
     Rows::every_type},
    // Npgsql: types, then the fields of composites, then the labels of enums
    {"select ns.nspname, t.oid, t.typname, t.typtype, t.typnotnull, t.elemtypoid from (~",
     "nspname|oid|typname|typtype=npgsql_kind|typnotnull|elemtypoid", Rows::every_type},
    {"select typ.oid, att.attname, att.atttypid from pg_type as typ ~", "oid|attname=typname|atttypid=oid"},
    {"select pg_type.oid, enumlabel from pg_enum ~", "oid|enumlabel=typname"},
    {"select typ.oid, enumlabel from pg_enum ~", "oid|enumlabel=typname"},
});

Value oid_of(const Type* type) {
    return Value::of_integer(type != nullptr ? type->oid : 0);
}

Value kind_of(const Type& of) {
    return Value::of_text(&of == &type::nothing ? "p" : "b");
}

struct Field {
    std::string_view name;
    const Type* type;            ///< Null for oid[].
    Value (*value)(const Type&); ///< Null if only queries with no rows have it.
    std::string_view routine;    ///< If the value is the name of an I/O function, how that ends.
};

constexpr auto known_fields = std::to_array<Field>({
    {"oid", &type::oid, [](const Type& of) { return oid_of(&of); }},
    {"typname", &type::name, [](const Type& of) { return Value::of_text(of.name); }},
    {"typarray", &type::oid, [](const Type& of) { return oid_of(array_of(of)); }},
    {"typelem", &type::oid, [](const Type& of) { return oid_of(of.element); }},
    {"elemtypoid", &type::oid,
     [](const Type& of) { return of.element != nullptr ? oid_of(of.element) : Value{}; }},
    {"typtype", &type::letter, kind_of},
    {"npgsql_kind", &type::letter,
     [](const Type& of) { return of.element != nullptr ? Value::of_text("a") : kind_of(of); }},
    {"typnotnull", &type::boolean, [](const Type&) { return Value::of_bool(false); }},
    {"nspname", &type::name, [](const Type&) { return Value::of_text("pg_catalog"); }},
    {"zero", &type::oid, [](const Type&) { return oid_of(nullptr); }},
    {"attributes", nullptr, [](const Type&) { return Value::of_items({}); }},
    {"typsend", &type::regproc, nullptr, "send"},
    {"typreceive", &type::regproc, nullptr, "recv"},
    {"typoutput", &type::regproc, nullptr, "out"},
    {"typinput", &type::regproc, nullptr, "in"},
    {"typdelim", &type::letter},
    {"regtype", &type::text},
    {"int", &type::int4},
});

/// The tokens from the start of `text` up to `end`, folded, each with a newline before and after.
std::string tokens_of(std::string_view text, const char* end) {
    Arena arena;
    Lexer lexer{text, arena};
    std::string tokens;
    for (lexer.advance(); lexer.token().start < end; lexer.advance()) {
        tokens += '\n';
        tokens += lexer.token().kind == TokenKind::word ? lowered(lexer.spelling()) : lexer.spelling();
        tokens += '\n';
    }
    return tokens;
}

bool matches(std::string_view tokens, std::string_view shape) {
    std::string_view part = take_until(shape, '~');
    if (!tokens.starts_with(part)) {
        return false;
    }
    tokens.remove_prefix(part.size());
    if (shape.empty()) {
        return tokens.empty();
    }
    for (part = take_until(shape, '~'); !shape.empty(); part = take_until(shape, '~')) {
        const std::size_t found = tokens.find(part);
        if (found == std::string_view::npos) {
            return false;
        }
        tokens.remove_prefix(found + part.size());
    }
    return tokens.ends_with(part);
}

const KnownQuery* recognise(const Query& query) {
    constexpr std::size_t longest_bytes = 32 << 10;
    static const auto shapes = [] {
        std::array<std::string, known_queries.size()> all;
        std::ranges::transform(known_queries, all.begin(), [](const KnownQuery& known) {
            return tokens_of(known.shape, known.shape.end());
        });
        return all;
    }();
    if (query.text.size() > longest_bytes) {
        return nullptr;
    }
    const std::string tokens = tokens_of({query.text.begin(), query.source.end()}, query.text.end());
    const auto found =
        std::ranges::find_if(shapes, [&](std::string_view shape) { return matches(tokens, shape); });
    return found == shapes.end() ? nullptr : &known_queries[static_cast<std::size_t>(found - shapes.begin())];
}

} // namespace

std::optional<CatalogAnswer> answer_catalog_query(const Query& foreign, Context& context) {
    const KnownQuery* const known = recognise(foreign);
    if (known == nullptr) {
        return std::nullopt;
    }
    CatalogAnswer answer{.parameter = known->parameter};
    std::vector<const Field*> chosen;
    for (std::string_view columns = known->columns; !columns.empty();) {
        std::string_view column = take_until(columns, '|');
        const std::string_view name = take_until(column, '=');
        const Field& field = *chosen.emplace_back(
            std::ranges::find(known_fields, column.empty() ? name : column, &Field::name));
        answer.columns.emplace_back(name, field.type != nullptr ? field.type : array_of(type::oid));
    }
    std::vector<Value> items;
    for (const Type* row : all_types()) {
        if (known->rows == Rows::every_type ||
            (known->rows == Rows::types_with_arrays && array_of(*row) != nullptr)) {
            for (const Field* field : chosen) {
                items.push_back(
                    field->routine.empty()
                        ? field->value(*row)
                        : Value::of_text(context.copy(fmt::format("{}{}", row->routines, field->routine))));
            }
        }
    }
    answer.rows = context.keep(items);
    return answer;
}

Value select_catalog_row(const Call& call) {
    const auto width = static_cast<std::size_t>(call[1].integer());
    for (std::span<const Value> rest = call[0].items(); !rest.empty(); rest = rest.subspan(width)) {
        if (rest.front().integer() == call[2].integer()) {
            return Value::of_items(rest.first(width));
        }
    }
    return {};
}

} // namespace notifyd::sql
