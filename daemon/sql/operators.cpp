#include "daemon/sql/operators.hpp"

#include "daemon/sql/numbers.hpp"
#include "protocol/sql/words.hpp"

namespace notifyd::sql {
namespace {

bool both(const Type& a, const Type& b, Category category) {
    return a.category == category && b.category == category;
}

Value converted(Value value, const Type& from, const Type& to, Context& context) {
    if (value.null() || &from == &to) {
        return value;
    }
    if (both(from, to, Category::number)) {
        return convert_number(value, from, to, context);
    }
    if (both(from, to, Category::array)) {
        const std::span<Value> items = context.values(value.size());
        context.charge(value.size() * limits::operation_work);
        std::ranges::transform(value.items(), items.begin(), [&](Value item) {
            return converted(item, *from.element, *to.element, context);
        });
        return Value::of_items(items);
    }
    if (&from == &type::boolean) {
        return &to == &type::int4 ? value
                                  : Value::of_text(&to == &type::name     ? from.output(value, context)
                                                   : value.integer() != 0 ? "true"
                                                                          : "false");
    }
    if (&from == &type::int4 && &to == &type::boolean) {
        return Value::of_bool(value.integer() != 0);
    }
    return to.input(from.output(value, context), context);
}

template <bool (*Holds)(std::partial_ordering)>
Value compare(const Call& call) {
    return Value::of_bool(Holds(call.node.arguments.front().type->codec->compare(call[0], call[1])));
}

} // namespace

bool can_convert(const Type& from, const Type& to, Coercion coercion) {
    if (&from == &to || &from == &type::unknown || both(from, to, Category::string)) {
        return true;
    }
    if (both(from, to, Category::number)) {
        return from.rank < to.rank || coercion != Coercion::implicit;
    }
    if (both(from, to, Category::array)) {
        return can_convert(*from.element, *to.element, coercion);
    }
    if (to.category == Category::string) {
        return coercion != Coercion::implicit;
    }
    const auto between = [&](const Type& a, const Type& b) {
        return (&from == &a && &to == &b) || (&from == &b && &to == &a);
    };
    return coercion == Coercion::cast &&
           (from.category == Category::string || between(type::boolean, type::int4));
}

Value convert(const Call& call) {
    return converted(call[0], *call.node.arguments.front().type, *call.node.type, call.context);
}

Value concatenate(const Call& call) {
    std::size_t bytes = 0;
    for (const Value& part : call.arguments) {
        bytes += part.size();
    }
    char* const text = call.context.allocate_value(bytes);
    char* out = text;
    for (const Value& part : call.arguments) {
        out = std::ranges::copy(part.text(), out).out;
    }
    return Value::of_text({text, bytes});
}

Value add(const Call& call) {
    return add_numbers(*call.node.type, call[0], call[1], false);
}
Value subtract(const Call& call) {
    return add_numbers(*call.node.type, call[0], call[1], true);
}
Value negate(const Call& call) {
    return negate_number(*call.node.type, call[0], call.context);
}
Value is_null(const Call& call) {
    return Value::of_bool(call[0].null());
}
Value is_not_null(const Call& call) {
    return Value::of_bool(!call[0].null());
}

Implementation find_comparison(std::string_view symbol) {
    switch (code_of(symbol)) {
    case "="_w: return compare<std::is_eq>;
    case "<>"_w: return compare<std::is_neq>;
    case "<"_w: return compare<std::is_lt>;
    case ">"_w: return compare<std::is_gt>;
    case "<="_w: return compare<std::is_lteq>;
    case ">="_w: return compare<std::is_gteq>;
    default: return nullptr;
    }
}

} // namespace notifyd::sql
