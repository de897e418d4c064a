#include "daemon/sql/numbers.hpp"

#include "daemon/sql/settings.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <charconv>
#include <cmath>

namespace notifyd::sql {
namespace {

/// Wide enough that nothing here overflows before its range is checked.
__extension__ using Wide = __int128;

bool fits(const Type& integer, Wide number) {
    const Wide bound = Wide{1} << (8 * integer.bytes - 1);
    return &integer == &type::oid ? number >= 0 && number < 2 * bound : number >= -bound && number < bound;
}

Value checked(const Type& integer, Wide number) {
    if (!fits(integer, number)) {
        problem(state::numeric_out_of_range, "{} out of range", integer.display).raise();
    }
    return Value::of_integer(static_cast<std::int64_t>(number));
}

/// A number too large for any type stays too large, but is not exact.
std::optional<Wide> parse_integer(std::string_view text) {
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
    const unsigned radix = text.size() > 2 && text[0] == '0' ? radix_of(text[1]) : 10;
    if (text.empty() || text.starts_with('_') || text.ends_with('_') ||
        text.find("__") != std::string_view::npos) {
        return std::nullopt;
    }
    Wide number = 0;
    for (const char c : text.substr(radix == 10 ? 0 : 2)) {
        if (c == '_') {
            continue;
        }
        if (digit_value(c) >= radix) {
            return std::nullopt;
        }
        number = std::min(number * radix + digit_value(c), Wide{1} << 80);
    }
    return negative ? -number : number;
}

Value input_integer(const Type& type, std::string_view text, Context& context) {
    context.charge_parsing(text);
    const std::optional<Wide> number = parse_integer(trim(text));
    if (!number) {
        type.reject_input(text);
    }
    if (!fits(type, *number)) {
        problem(state::numeric_out_of_range, "value \"{}\" is out of range for type {}", text, type.display)
            .raise();
    }
    return checked(type, *number);
}

std::string_view output_integer(const Type&, Value value, Context& context) {
    constexpr std::size_t most_bytes = 20;
    char* const text = context.allocate(most_bytes);
    return {text, std::to_chars(text, text + most_bytes, value.integer()).ptr};
}

Value receive_fixed(const Type& type, pg::FieldReader& reader, Context&) {
    const std::string_view bytes = reader.bytes(static_cast<std::size_t>(type.bytes));
    std::uint64_t bits = (bytes.front() & 0x80) != 0 && &type != &type::oid ? ~std::uint64_t{0} : 0;
    for (const unsigned char byte : bytes) {
        bits = bits << 8 | byte;
    }
    return Value::of_integer(static_cast<std::int64_t>(bits));
}

std::string_view send_fixed(const Type& type, Value value, Context& context) {
    return big_endian(value.integer(), static_cast<std::size_t>(type.bytes), context);
}

Value input_real(const Type& type, std::string_view text, Context& context) {
    context.charge_parsing(text);
    std::string_view digits = trim(text);
    digits.remove_prefix(digits.starts_with('+') && !digits.starts_with("+-") ? 1 : 0);
    double number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error == std::errc::result_out_of_range) {
        problem(state::numeric_out_of_range, "\"{}\" is out of range for type {}", digits, type.display)
            .raise();
    }
    if (error != std::errc{} || end != digits.end()) {
        type.reject_input(text);
    }
    return Value::of_real(number);
}

std::string_view output_real(const Type&, Value value, Context& context) {
    const double number = value.real();
    if (!std::isfinite(number)) {
        return std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    }
    constexpr std::size_t most_bytes = 32;
    context.charge(16 * limits::operation_work);
    char* const text = context.allocate(most_bytes);
    if (const int extra = std::stoi(context.host().settings().get("extra_float_digits")); extra <= 0) {
        return {text,
                std::to_chars(text, text + most_bytes, number, std::chars_format::general, 15 + extra).ptr};
    }
    const bool plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e15);
    return {text, std::to_chars(text, text + most_bytes, number,
                                plain ? std::chars_format::fixed : std::chars_format::scientific)
                      .ptr};
}

/// In SQL, NaN equals itself and is above every number.
std::weak_ordering compare_reals(Value a, Value b) {
    if (std::isnan(a.real()) || std::isnan(b.real())) {
        return std::isnan(a.real()) <=> std::isnan(b.real());
    }
    return std::weak_order(a.real(), b.real());
}

Wide round_numeric(std::string_view text) {
    const int away = text.starts_with('-') ? -1 : 1;
    const Wide whole = *parse_integer(take_until(text, '.'));
    return !text.empty() && text.front() >= '5' ? whole + away : whole;
}

} // namespace

const Codec codec::integer{
    input_integer, output_integer, receive_fixed, send_fixed,
    [](Value a, Value b) -> std::weak_ordering { return a.integer() <=> b.integer(); }};
const Codec codec::real{input_real, output_real, receive_fixed, send_fixed, compare_reals};

const Type& type_of_literal(std::string_view number) {
    const std::optional<Wide> whole = parse_integer(number);
    return !whole || !fits(type::int8, *whole) ? type::numeric
           : fits(type::int4, *whole)          ? type::int4
                                               : type::int8;
}

Value convert_number(Value value, const Type& from, const Type& to, Context& context) {
    if (&from == &type::float8) {
        if (&to == &type::numeric) {
            context.charge(16 * limits::operation_work);
            return to.input(fmt::format("{:.15g}", value.real()), context);
        }
        const double whole = std::nearbyint(value.real());
        return checked(to, std::abs(whole) < 1e19 ? static_cast<Wide>(whole) : Wide{1} << 80);
    }
    if (is_integer(to)) {
        context.charge(value.size() * limits::parsing_weight);
        return checked(to, is_integer(from) ? value.integer() : round_numeric(value.text()));
    }
    return to.input(from.output(value, context), context);
}

Value add_numbers(const Type& type, Value a, Value b, bool subtract) {
    if (is_integer(type)) {
        return checked(type, subtract ? Wide{a.integer()} - b.integer() : Wide{a.integer()} + b.integer());
    }
    const double sum = subtract ? a.real() - b.real() : a.real() + b.real();
    if (std::isinf(sum) && !std::isinf(a.real()) && !std::isinf(b.real())) {
        problem(state::numeric_out_of_range, "value out of range: overflow").raise();
    }
    return Value::of_real(sum);
}

Value negate_number(const Type& type, Value value, Context& context) {
    if (&type == &type::numeric) {
        const std::string_view text = value.text();
        return text.starts_with('-') ? Value::of_text(text.substr(1))
                                     : type.input("-" + std::string{text}, context);
    }
    return is_integer(type) ? checked(type, -Wide{value.integer()}) : Value::of_real(-value.real());
}

std::string_view big_endian(std::int64_t number, std::size_t bytes, Context& context) {
    const auto swapped =
        std::bit_cast<std::array<char, 8>>(__builtin_bswap64(static_cast<std::uint64_t>(number)));
    return context.copy({swapped.end() - bytes, bytes});
}

} // namespace notifyd::sql
