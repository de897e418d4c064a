// The type of a literal such as 0.5. A value is its own output form: no exponent, no spare leading zeros.

#include "daemon/sql/numbers.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

namespace notifyd::sql {
namespace {

// PostgreSQL's.
constexpr std::int64_t most_whole_digits = 131'072;
constexpr std::int64_t most_fraction_digits = 16'383;

struct Parts {
    explicit Parts(std::string_view text) : negative{text.starts_with('-')} {
        text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
        whole = take_until(text, '.');
        fraction = text;
    }
    std::string digits() const { return std::string{whole}.append(fraction); }

    bool negative;
    std::string_view whole, fraction;
};

bool all_digits(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, is_digit);
}

Value input_numeric(const Type& type, std::string_view text, Context& context) {
    context.charge(4 * limits::operation_work + 2 * limits::parsing_weight * text.size());
    std::string plain = lowered(trim(text));
    std::erase(plain, '_');
    if (index_in("nan|inf|+inf|-inf|infinity|+infinity|-infinity", plain)) {
        unsupported("a numeric that is not finite").raise();
    }
    std::string_view rest = plain;
    const Parts parts{take_until(rest, 'e')};
    const Parts exponent{plain.find('e') == std::string::npos ? "0" : rest};
    std::string digits = parts.digits();
    if (!all_digits(digits) || !all_digits(exponent.whole) || rest.find('.') != std::string_view::npos) {
        type.reject_input(text);
    }
    const std::int64_t shift = exponent.whole.size() > 9 ? INT32_MAX : std::stoi(std::string{exponent.whole});
    const std::int64_t scale = std::ssize(parts.fraction) + (exponent.negative ? shift : -shift);
    digits.erase(0, digits.find_first_not_of('0'));
    if (scale > most_fraction_digits || std::ssize(digits) - scale > most_whole_digits) {
        problem(state::numeric_out_of_range, "value overflows numeric format").raise();
    }
    const bool zero = digits.empty();
    if (scale > 0) {
        digits.insert(0, static_cast<std::size_t>(std::max<std::int64_t>(0, scale + 1 - std::ssize(digits))),
                      '0');
        digits.insert(digits.end() - scale, '.');
    } else {
        digits.append(zero ? 1 : static_cast<std::size_t>(-scale), '0');
    }
    return Value::of_text(context.copy(parts.negative && !zero ? "-" + digits : digits));
}

/// Groups of four digits, aligned at the point, without the zero groups at either end.
std::string_view send_numeric(const Type&, Value value, Context& context) {
    context.charge_parsing(value.text());
    const Parts parts{value.text()};
    const std::size_t whole_groups = (parts.whole.size() + 3) / 4;
    const std::string digits =
        std::string(4 * whole_groups - parts.whole.size(), '0') + parts.digits() + "000";
    const bool zero = digits.find_first_not_of('0') == std::string::npos;
    const std::size_t first = zero ? 0 : digits.find_first_not_of('0') / 4;
    const std::size_t end = zero ? 0 : digits.find_last_not_of('0') / 4 + 1;

    std::string bytes;
    const auto put = [&](std::size_t field) {
        bytes += {static_cast<char>(field >> 8), static_cast<char>(field)};
    };
    put(end - first);
    put(whole_groups - 1 - first);
    put(parts.negative ? 0x4000 : 0);
    put(parts.fraction.size());
    for (std::size_t group = first; group < end; ++group) {
        put(std::stoul(digits.substr(4 * group, 4)));
    }
    return context.copy(bytes);
}

std::weak_ordering compare_numerics(Value a, Value b) {
    const auto magnitude = [](const Parts& parts) {
        return std::tuple{parts.whole.size(), parts.whole,
                          parts.fraction.substr(0, parts.fraction.find_last_not_of('0') + 1)};
    };
    const Parts left{a.text()};
    const Parts right{b.text()};
    if (left.negative != right.negative) {
        return right.negative <=> left.negative;
    }
    return left.negative ? magnitude(right) <=> magnitude(left) : magnitude(left) <=> magnitude(right);
}

} // namespace

const Codec codec::numeric{input_numeric, [](const Type&, Value value, Context&) { return value.text(); },
                           nullptr, send_numeric, compare_numerics};

} // namespace notifyd::sql
