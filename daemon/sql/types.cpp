#include "daemon/sql/types.hpp"

#include "daemon/sql/json.hpp"
#include "libcore/base/text.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <array>

namespace notifyd::sql {
namespace {

constexpr Type array_type(Oid oid, std::string_view name, std::string_view display, const Type& element) {
    return {oid, name, display, -1, Category::array, &codec::array, "array_", &element};
}

constexpr std::array arrays{
    array_type(1009, "_text", "text[]", type::text),
    array_type(1015, "_varchar", "character varying[]", type::varchar),
    array_type(1003, "_name", "name[]", type::name),
    array_type(1000, "_bool", "boolean[]", type::boolean),
    array_type(1005, "_int2", "smallint[]", type::int2),
    array_type(1007, "_int4", "integer[]", type::int4),
    array_type(1016, "_int8", "bigint[]", type::int8),
    array_type(1022, "_float8", "double precision[]", type::float8),
    array_type(199, "_json", "json[]", type::json),
    array_type(1028, "_oid", "oid[]", type::oid),
};

constexpr std::array scalars{&type::text,   &type::varchar, &type::name,    &type::boolean,
                             &type::int2,   &type::int4,    &type::int8,    &type::numeric,
                             &type::float8, &type::json,    &type::nothing, &type::timestamptz,
                             &type::oid,    &type::letter,  &type::regproc, &type::jsonb};

constexpr auto types = [] {
    std::array<const Type*, scalars.size() + arrays.size()> all{};
    std::ranges::transform(arrays, std::ranges::copy(scalars, all.begin()).out,
                           [](const Type& each) { return &each; });
    return all;
}();

template <class Key>
const Type* find_by(Key Type::* member, Key wanted) {
    const auto found = std::ranges::find(types, wanted, member);
    return found == types.end() ? nullptr : *found;
}

Value input_text(const Type&, std::string_view text, Context&) {
    return Value::of_text(text);
}

std::string_view output_text(const Type&, Value value, Context&) {
    return value.text();
}

Value receive_text(const Type& type, pg::FieldReader& reader, Context& context) {
    return type.input(context.from_client(reader.bytes(reader.rest().size())), context);
}

std::string_view send_text(const Type&, Value value, Context& context) {
    return context.to_client(value.text());
}

std::weak_ordering compare_text(Value a, Value b) {
    return a.text() <=> b.text();
}

} // namespace

const Codec codec::text{input_text, output_text, receive_text, send_text, compare_text};
const Codec codec::catalog_name{.output = output_text};
const Codec codec::none{};

const Codec codec::name{[](const Type&, std::string_view text, Context&) {
                            return Value::of_text(clip_utf8(text, limits::identifier_bytes));
                        },
                        output_text, receive_text, send_text, compare_text};

const Codec codec::json{[](const Type&, std::string_view text, Context& context) {
                            check_json(text, context);
                            return Value::of_text(text);
                        },
                        output_text, receive_text, send_text};

const Codec codec::nothing{
    [](const Type&, std::string_view, Context&) { return Value::of_void(); }, output_text,
    [](const Type&, pg::FieldReader&, Context&) { return Value::of_void(); }, output_text};

const Codec codec::boolean{
    [](const Type& type, std::string_view text, Context&) {
        const std::optional<bool> truth = parse_bool(trim(text));
        if (!truth) {
            type.reject_input(text);
        }
        return Value::of_bool(*truth);
    },
    [](const Type&, Value value, Context&) { return std::string_view{value.integer() != 0 ? "t" : "f"}; },
    [](const Type&, pg::FieldReader& reader, Context&) { return Value::of_bool(reader.byte() != 0); },
    [](const Type&, Value value, Context&) {
        return std::string_view{value.integer() != 0 ? "\1" : "\0", 1};
    },
    [](Value a, Value b) -> std::weak_ordering { return a.integer() <=> b.integer(); }};

Value Type::input(std::string_view text, Context& context) const {
    if (codec->input == nullptr) [[unlikely]] {
        unsupported(fmt::format("input of type {}", display)).raise();
    }
    return codec->input(*this, text, context);
}

Value Type::receive(pg::FieldReader& reader, Context& context) const {
    if (codec->receive == nullptr) [[unlikely]] {
        unsupported(fmt::format("binary input of type {}", display)).raise();
    }
    return codec->receive(*this, reader, context);
}

std::string_view Type::send(Value value, Context& context) const {
    if (codec->send == nullptr) [[unlikely]] {
        unsupported(fmt::format("binary output of type {}", display)).raise();
    }
    return codec->send(*this, value, context);
}

void Type::reject_input(std::string_view text) const {
    problem(state::invalid_text_representation, "invalid input syntax for type {}: \"{}\"", display, text)
        .raise();
}

std::span<const Type* const> all_types() {
    return types;
}

const Type* find_type(Oid oid) {
    return find_by(&Type::oid, oid);
}

const Type* find_type(std::string_view name) {
    return find_by(&Type::name, name);
}

const Type* array_of(const Type& element) {
    return find_by(&Type::element, &element);
}

std::optional<bool> parse_bool(std::string_view text) {
    const auto starts = [&](std::string_view word) {
        return equal_ignoring_case(text, word.substr(0, text.size()));
    };
    const bool truth = starts("true") || starts("yes") || starts("on") || starts("1");
    const bool falsehood = starts("false") || starts("no") || starts("off") || starts("0");
    return truth == falsehood ? std::nullopt : std::optional{truth};
}

} // namespace notifyd::sql
