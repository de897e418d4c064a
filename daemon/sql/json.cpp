#include "daemon/sql/json.hpp"

#include "daemon/sql/time.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <vector>

namespace notifyd::sql {
namespace {

[[noreturn]] void reject_json(std::string_view detail) {
    problem(state::invalid_text_representation, "invalid input syntax for type json").detail(detail).raise();
}

bool is_json_number(std::string_view text) {
    const auto skip = [&](std::string_view any_of) {
        const bool found = !text.empty() && std::ranges::count(any_of, text.front()) > 0;
        text.remove_prefix(found ? 1 : 0);
        return found;
    };
    const auto skip_digits = [&] {
        const auto count = static_cast<std::size_t>(std::ranges::find_if_not(text, is_digit) - text.begin());
        text.remove_prefix(count);
        return count > 0;
    };
    skip("-");
    return (skip("0") || skip_digits()) && (!skip(".") || skip_digits()) &&
           (!skip("eE") || (skip("+-"), skip_digits())) && text.empty();
}

class JsonReader {
public:
    JsonReader(std::string_view text, Context& context) : rest_{text}, context_{context} {
        context.charge(2 * text.size());
        advance();
    }

    /// Returns the value's text.
    std::string_view value(std::size_t depth) {
        if (depth > limits::depth) {
            exceed_depth();
        }
        const char* const start = token_.data();
        if (accept('[')) {
            items([&] { value(depth + 1); });
        } else if (accept('{')) {
            members(depth + 1);
        } else if (token_.empty() || (token_.size() == 1 && !is_digit(token_.front()))) {
            expected("JSON value");
        } else {
            advance();
        }
        return {start, consumed_};
    }
    template <class Read>
    void items(Read read) {
        if (!accept(']')) {
            do {
                read();
            } while (accept(','));
            expect(']', R"("," or "]")");
        }
    }
    bool accept(char symbol) {
        const bool found = token_.starts_with(symbol);
        if (found) {
            advance();
        }
        return found;
    }
    void expect_end() const {
        if (!token_.empty()) {
            expected("end of input");
        }
    }

private:
    void members(std::size_t depth) {
        if (accept('}')) {
            return;
        }
        std::string_view key = R"(string or "}")";
        do {
            expect('"', std::exchange(key, "string"));
            expect(':', R"(":")");
            value(depth);
        } while (accept(','));
        expect('}', R"("," or "}")");
    }
    void expect(char symbol, std::string_view what) {
        if (!accept(symbol)) {
            expected(what);
        }
    }
    [[noreturn]] void expected(std::string_view what) const {
        reject_json(token_.empty() ? "The input string ended unexpectedly."
                                   : fmt::format("Expected {}, but found \"{}\".", what, token_));
    }
    [[noreturn]] static void reject_token(std::string_view token) {
        reject_json(fmt::format("Token \"{}\" is invalid.", token));
    }

    void advance() {
        context_.charge(2 * limits::parsing_weight);
        consumed_ = rest_.data();
        while (!rest_.empty() && is_space(rest_.front()) && rest_.front() != '\v' && rest_.front() != '\f') {
            rest_.remove_prefix(1);
        }
        token_ = rest_.substr(0, token_length());
        rest_.remove_prefix(token_.size());
    }
    std::size_t token_length() const {
        if (rest_.empty() || std::ranges::count(std::string_view{"[]{},:"}, rest_.front()) > 0) {
            return 1;
        }
        if (rest_.front() == '"') {
            return string_length();
        }
        const bool number = rest_.front() == '-' || is_digit(rest_.front());
        const std::string_view word{rest_.begin(), std::ranges::find_if_not(rest_, [&](char c) {
                                        return starts_word(c) || is_digit(c) ||
                                               (number && (c == '.' || c == '+' || c == '-'));
                                    })};
        if (number ? !is_json_number(word) : word != "true" && word != "false" && word != "null") {
            reject_token(rest_.substr(0, std::max<std::size_t>(word.size(), 1)));
        }
        return word.size();
    }
    std::size_t string_length() const {
        for (std::size_t at = 1; at < rest_.size(); ++at) {
            const auto c = static_cast<unsigned char>(rest_[at]);
            if (c == '"') {
                return at + 1;
            }
            if (c < ' ') {
                reject_json(fmt::format("Character with value 0x{:02x} must be escaped.", c));
            }
            if (c == '\\' && ++at < rest_.size()) {
                check_escape(rest_.substr(at));
            }
        }
        reject_token(rest_);
    }
    static void check_escape(std::string_view escape) {
        if (escape.front() == 'u' && !read_hex(escape.substr(1), 4)) {
            reject_json(R"("\u" must be followed by four hexadecimal digits.)");
        }
        if (std::ranges::count(std::string_view{R"("\/bfnrtu)"}, escape.front()) == 0) {
            reject_json(fmt::format(R"(Escape sequence "\{}" is invalid.)",
                                    escape.substr(0, utf8_length(escape.front()))));
        }
    }

    std::string_view rest_;
    Context& context_;
    std::string_view token_;
    const char* consumed_ = nullptr; ///< The end of the token before.
};

/// Takes the \uXXXX, or pair of them, that `rest` starts with.
char32_t take_unicode_escape(std::string_view& rest) {
    const auto take = [&]() -> char32_t {
        if (!rest.starts_with("\\u")) {
            return 0;
        }
        return *read_hex(std::exchange(rest, rest.substr(6)).substr(2), 4);
    };
    const char32_t code = take();
    if (code == 0) {
        problem(state::untranslatable_character, "unsupported Unicode escape sequence")
            .detail("\\u0000 cannot be converted to text.")
            .raise();
    }
    const char32_t low = is_high_surrogate(code) ? take() : 0;
    if (is_low_surrogate(code) || is_high_surrogate(code) != is_low_surrogate(low)) {
        reject_json("Unicode low surrogate must follow a high surrogate.");
    }
    return low != 0 ? join_surrogates(code, low) : code;
}

std::string_view unquote(std::string_view string, Context& context) {
    std::string_view rest = string.substr(1, string.size() - 2);
    if (rest.find('\\') == std::string_view::npos) {
        return rest;
    }
    char* const start = context.allocate(rest.size());
    char* out = start;
    while (!rest.empty()) {
        if (rest.starts_with("\\u")) {
            out = put_utf8(out, take_unicode_escape(rest));
        } else {
            const bool escaped = rest.front() == '\\';
            *out++ = escaped ? escaped_character(rest[1]) : rest.front();
            rest.remove_prefix(escaped ? 2 : 1);
        }
    }
    return {start, out};
}

void append_string(std::string& out, std::string_view text, Context& context) {
    constexpr std::string_view special = "\"\\\b\f\n\r\t";
    context.charge_parsing(text);
    out += '"';
    for (const char c : text) {
        if (static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\') {
            out += c;
            continue;
        }
        context.charge(3 * limits::parsing_weight);
        if (const std::size_t index = special.find(c); index != std::string_view::npos) {
            out += {'\\', "\"\\bfnrt"[index]};
        } else {
            out += {'\\', 'u', '0', '0', "01"[c >> 4], "0123456789abcdef"[c & 15]};
        }
    }
    out += '"';
}

} // namespace

void check_json(std::string_view text, Context& context) {
    JsonReader reader{text, context};
    reader.value(1);
    reader.expect_end();
}

Value json_array_items(std::string_view text, Context& context) {
    JsonReader reader{text, context};
    if (!reader.accept('[')) {
        problem(state::invalid_parameter_value, "cannot call json_array_elements_text on a {}",
                reader.accept('{') ? "non-array" : "scalar")
            .raise();
    }
    std::vector<Value> items;
    reader.items([&] {
        context.charge(limits::operation_work);
        const std::string_view item = reader.value(1);
        items.push_back(
            item == "null" ? Value{} : Value::of_text(item.starts_with('"') ? unquote(item, context) : item));
    });
    return context.keep(items);
}

void append_json(std::string& out, const Type& type, Value value, Context& context) {
    context.charge(limits::operation_work + value.size());
    if (value.null()) {
        out += "null";
    } else if (type.category == Category::boolean) {
        out += value.integer() != 0 ? "true" : "false";
    } else if (type.category == Category::array) {
        out += '[';
        for (const Value& item : value.items()) {
            out += &item == value.items().data() ? "" : ",";
            append_json(out, *type.element, item, context);
        }
        out += ']';
    } else if (&type == &type::timestamptz) {
        append_string(out, format_iso8601(value.integer(), context), context);
    } else if (const std::string_view text = type.output(value, context);
               &type == &type::json || (type.category == Category::number && is_json_number(text))) {
        out += text;
    } else {
        append_string(out, text, context);
    }
}

} // namespace notifyd::sql
