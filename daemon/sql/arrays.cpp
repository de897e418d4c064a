// Arrays of one dimension, counted from 1.

#include "daemon/sql/types.hpp"
#include "protocol/sql/characters.hpp"
#include "protocol/sql/errors.hpp"

#include <vector>

namespace notifyd::sql {
namespace {

constexpr std::string_view other_shapes = "an array with several dimensions or its own bounds";

class ArrayLiteral {
public:
    ArrayLiteral(std::string_view text, Context& context)
        : text_{text}, rest_{trim(text)}, context_{context}, out_{context.allocate(text.size())} {}

    Value read(const Type& element) {
        if (rest_.starts_with('[')) {
            unsupported(other_shapes).raise();
        }
        if (!accept('{')) {
            reject(R"(Array value must start with "{" or dimension information.)");
        }
        std::vector<Value> items;
        if (!accept('}')) {
            do {
                context_.charge(limits::operation_work);
                const std::optional<std::string_view> item = accept('"') ? quoted() : unquoted();
                items.push_back(item ? element.input(*item, context_) : Value{});
            } while (accept(','));
            if (!accept('}')) {
                reject(rest_.empty() ? "Unexpected end of input." : "Incorrectly quoted array element.");
            }
        }
        if (!rest_.empty()) {
            reject("Junk after closing right brace.");
        }
        return context_.keep(items);
    }

private:
    bool accept(char wanted) {
        rest_ = trim(rest_);
        const bool found = rest_.starts_with(wanted);
        rest_.remove_prefix(found ? 1 : 0);
        return found;
    }
    char look() const {
        if (rest_.empty()) {
            reject("Unexpected end of input.");
        }
        return rest_.front();
    }
    /// True if the character was escaped.
    bool copy_character() {
        const bool escaped = look() == '\\';
        rest_.remove_prefix(escaped ? 1 : 0);
        *out_++ = look();
        rest_.remove_prefix(1);
        return escaped;
    }

    std::optional<std::string_view> quoted() {
        const char* const start = out_;
        while (look() != '"') {
            copy_character();
        }
        rest_.remove_prefix(1);
        return std::string_view{start, out_};
    }

    std::optional<std::string_view> unquoted() {
        if (look() == '{') {
            unsupported(other_shapes).raise();
        }
        const char* const start = out_;
        const char* end = out_;
        bool any_escaped = false;
        while (look() != ',' && look() != '}' && look() != '{' && look() != '"') {
            const bool escaped = copy_character();
            any_escaped = any_escaped || escaped;
            end = escaped || !is_space(out_[-1]) ? out_ : end;
        }
        if (end == start || look() == '{') {
            reject(fmt::format("Unexpected \"{}\" character.", look()));
        }
        const std::string_view item{start, end};
        return !any_escaped && equal_ignoring_case(item, "null") ? std::nullopt : std::optional{item};
    }

    [[noreturn]] void reject(std::string_view detail) const {
        problem(state::invalid_text_representation, "malformed array literal: \"{}\"", text_)
            .detail(detail)
            .raise();
    }

    std::string_view text_;
    std::string_view rest_;
    Context& context_;
    char* out_;
};

Value input_array(const Type& type, std::string_view text, Context& context) {
    context.charge(text.size() * limits::parsing_weight / 2);
    return ArrayLiteral{text, context}.read(*type.element);
}

void append_item(std::string& out, std::string_view item) {
    const auto special = [](char c) {
        return is_space(c) || c == '{' || c == '}' || c == ',' || c == '"' || c == '\\';
    };
    if (!item.empty() && !equal_ignoring_case(item, "null") && std::ranges::none_of(item, special)) {
        out += item;
        return;
    }
    out += '"';
    for (const char c : item) {
        if (c == '"' || c == '\\') {
            out += '\\';
        }
        out += c;
    }
    out += '"';
}

std::string_view output_array(const Type& type, Value value, Context& context) {
    std::string out = "{";
    for (const Value& item : value.items()) {
        context.charge(limits::operation_work + item.size() * limits::parsing_weight);
        out += out.size() > 1 ? "," : "";
        if (item.null()) {
            out += "NULL";
        } else {
            append_item(out, type.element->output(item, context));
        }
    }
    return context.copy(out += '}');
}

Value receive_item(const Type& element, pg::FieldReader& reader, Context& context) {
    context.charge(limits::operation_work);
    const std::int32_t length = reader.i32();
    if (length == -1) {
        return {};
    }
    if (length < 0 || static_cast<std::size_t>(length) > reader.rest().size()) {
        problem(state::invalid_binary_representation, "insufficient data left in message").raise();
    }
    pg::FieldReader item{reader.bytes(static_cast<std::size_t>(length))};
    const Value value = element.receive(item, context);
    if (!item.rest().empty()) {
        problem(state::invalid_binary_representation, "improper binary format in array element").raise();
    }
    return value;
}

Value receive_array(const Type& type, pg::FieldReader& reader, Context& context) {
    const std::int32_t dimensions = reader.i32();
    if (dimensions < 0) {
        problem(state::invalid_binary_representation, "invalid number of dimensions: {}", dimensions).raise();
    }
    if (reader.u32() > 1) {
        problem(state::invalid_binary_representation, "invalid array flags").raise();
    }
    if (const Oid element = reader.u32(); element != type.element->oid) {
        const Type* const sent = find_type(element);
        problem(state::datatype_mismatch,
                "binary data has array element type {} ({}) instead of expected {} ({})", element,
                sent != nullptr ? sent->display : "???", type.element->oid, type.element->display)
            .raise();
    }
    if (dimensions > 1) {
        unsupported(other_shapes).raise();
    }
    const std::size_t count = dimensions == 0 ? 0 : reader.u32();
    reader.bytes(dimensions == 0 ? 0 : 4); // The lower bound, which some drivers give as 0.
    // No more is allocated than the message could fill; reading fails before it gets past that.
    const std::span<Value> items = context.values(std::min(count, reader.rest().size() / 4 + 1));
    for (Value& item : items) {
        item = receive_item(*type.element, reader, context);
    }
    return Value::of_items(items);
}

std::string_view send_array(const Type& type, Value value, Context& context) {
    Buffer out;
    const auto put = [&](std::size_t field) {
        pg::store_u32(out.extend(4), static_cast<std::uint32_t>(field));
    };
    put(value.size() == 0 ? 0 : 1);
    put(std::ranges::any_of(value.items(), &Value::null) ? 1 : 0);
    put(type.element->oid);
    if (value.size() > 0) {
        put(value.size());
        put(1);
    }
    for (const Value& item : value.items()) {
        context.charge(limits::operation_work + item.size());
        const std::string_view bytes = item.null() ? "" : type.element->send(item, context);
        put(item.null() ? UINT32_MAX : bytes.size());
        out.append(bytes);
    }
    return context.copy(out.view());
}

} // namespace

const Codec codec::array{input_array, output_array, receive_array, send_array};

} // namespace notifyd::sql
