#include "daemon/sql/cursor.hpp"

#include "daemon/sql/binder.hpp"
#include "daemon/sql/settings.hpp"
#include "libcore/base/require.hpp"

namespace notifyd::sql {
namespace {

Value decode(const Parameter& parameter, const Type& type, std::size_t number, Context& context) {
    if (type.codec == &codec::text) {
        return Value::of_text(context.from_client(parameter.bytes));
    }
    if (!parameter.binary) {
        return type.input(context.from_client(parameter.bytes), context);
    }
    pg::FieldReader reader{parameter.bytes};
    const Value value = type.receive(reader, context);
    if (!reader.rest().empty()) {
        problem(state::invalid_binary_representation, "incorrect binary data format in bind parameter {}",
                number)
            .raise();
    }
    return value;
}

Value encode(Value value, const Type& type, std::uint16_t format, Context& context) {
    if (format > 1) [[unlikely]] {
        problem(state::invalid_parameter_value, "unsupported format code: {}",
                static_cast<std::int16_t>(format))
            .raise();
    }
    if (value.null() || &type == &type::nothing) {
        return value;
    }
    return Value::of_text(format == 1 ? type.send(value, context)
                                      : context.to_client(type.output(value, context)));
}

} // namespace

Value evaluate_call(const Node& node, const Slots& slots, Context& context) {
    std::array<Value, 2> few;
    const std::span<Value> arguments =
        node.index <= few.size() ? std::span{few.data(), node.index} : context.values(node.index);
    Value* next = arguments.data();
    std::size_t work = limits::operation_work;
    bool any_null = false;
    for (const Node& argument : node.arguments) {
        const Value value = *next++ = evaluate(argument, slots, context);
        work += value.size();
        any_null |= value.null();
    }
    context.charge(work);
    return any_null && node.strict ? Value{} : node.run({context, node, arguments});
}

inline std::span<Value> Cursor::reset(const Plan& plan, std::span<const std::uint16_t> result_formats,
                                      Host& host) {
    stage_ = Stage::finished; // Until opening succeeds.
    program_ = &plan.program();
    lasting_.reset();
    formats_ = result_formats.empty() ? result_formats : lasting_.copy(result_formats);
    arguments_ = {};
    work_ = 0;
    slice_end_ = limits::slice_work;
    if (program_->reads) {
        host.settings().note_query();
    }
    const std::span<Value> values = lasting_.array<Value>(program_->parameters.size());
    parameters_ = values.data();
    return values;
}

void Cursor::open(const Plan& plan, std::span<const Parameter> parameters,
                  std::span<const std::uint16_t> result_formats, Host& host) {
    const std::span<Value> values = reset(plan, result_formats, host);
    require(parameters.size() == values.size(), "the session checks the number of parameters");
    Context context{lasting_, &host};
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (!parameters[index].null) {
            values[index] = decode(parameters[index], *program_->parameters[index], index + 1, context);
        }
    }
    stage_ = Stage::opened;
}

void Cursor::open_execute(const Plan& prepared, const Statement& execute,
                          std::span<const std::uint16_t> result_formats, Host& host) {
    const auto& given = details_of<Arguments>(execute);
    const std::size_t expected = reset(prepared, result_formats, host).size();
    if (expected > 0) { // Otherwise PostgreSQL ignores any arguments.
        if (given.values.size() != expected) {
            problem(state::syntax_error, "wrong number of parameters for prepared statement \"{}\"",
                    execute.name)
                .detail(fmt::format("Expected {} parameters but got {}.", expected, given.values.size()))
                .raise();
        }
        Binder binder{given.source, lasting_, false};
        arguments_ = lasting_.array<const Node*>(expected);
        std::size_t index = 0;
        for (const Expr& value : given.values) {
            arguments_[index] = &binder.bind_argument(value, *program_->parameters[index], index + 1);
            ++index;
        }
    }
    stage_ = Stage::opened;
}

inline void Cursor::account(const Context& context) {
    work_ += context.work() + limits::operation_work;
}

inline void Cursor::start(Host& host) {
    Context context{lasting_, &host};
    for (std::size_t index = 0; index < arguments_.size(); ++index) {
        parameters_[index] = evaluate(*arguments_[index], {}, context);
    }
    if (program_->count_total > 0) {
        counts_ = context.values(program_->count_total).data();
        std::fill_n(counts_, program_->count_total, Value::of_integer(0));
    }
    rows_left_ = 1;
    if (program_->source != nullptr) {
        const std::span<const Value> items = evaluate(*program_->source, {parameters_}, context).items();
        rows_left_ = items.size() / program_->source_width;
        next_row_ = items.data();
        if (program_->series && !items.empty()) {
            start_series(items);
        }
    }
    account(context);
}

void Cursor::start_series(std::span<const Value> bounds) {
    const bool rising = bounds[2].integer() > 0;
    const auto last = static_cast<std::uint64_t>(bounds[1].integer());
    next_number_ = static_cast<std::uint64_t>(bounds[0].integer());
    step_ = static_cast<std::uint64_t>(bounds[2].integer());
    row_ = number_ = lasting_.make(Value{});
    rows_left_ = 0;
    if (rising ? bounds[0].integer() <= bounds[1].integer() : bounds[0].integer() >= bounds[1].integer()) {
        const std::uint64_t steps = rising ? (last - next_number_) / step_ : (next_number_ - last) / -step_;
        if (steps >= limits::rows) {
            exceed_limit("the number of rows in the series", limits::rows);
        }
        rows_left_ = steps + 1;
    }
}

inline void Cursor::fetch() {
    --rows_left_;
    if (program_->series) {
        *number_ = Value::of_integer(static_cast<std::int64_t>(next_number_));
        next_number_ += step_;
    } else if (program_->source != nullptr) {
        row_ = std::exchange(next_row_, next_row_ + program_->source_width);
    }
}

void Cursor::count_row(Host& host) {
    per_row_.reset();
    Context context{per_row_, &host};
    context.charge(program_->count_total * sizeof(Value));
    Value* total = counts_;
    for (const Node& counted : program_->counted) {
        const bool present = !evaluate(counted, {parameters_, row_}, context).null();
        *total = Value::of_integer(total->integer() + (present ? 1 : 0));
        ++total;
    }
    account(context);
}

/// Every column is worked out before a byte is written, since any of them may throw or raise a notice.
inline void Cursor::write_row(Host& host, Buffer& out) {
    per_row_.reset();
    Context context{per_row_, &host};
    const Slots slots{parameters_, row_, counts_};
    const std::span<Value> fields = context.values(program_->columns.size());
    std::size_t bytes = pg::header_bytes + 2 + 4 * fields.size();
    for (std::size_t index = 0; index < fields.size(); ++index) {
        const Node& column = *program_->columns[index].value;
        fields[index] =
            encode(evaluate(column, slots, context), *column.type, format_of(formats_, index), context);
        bytes += fields[index].size();
    }
    context.charge(bytes);
    account(context);

    char* at = out.extend(bytes);
    at[0] = 'D';
    pg::store_u32(at + 1, static_cast<std::uint32_t>(bytes - 1));
    at[5] = static_cast<char>(fields.size() >> 8);
    at[6] = static_cast<char>(fields.size());
    at += pg::header_bytes + 2;
    for (const Value& field : fields) {
        pg::store_u32(at, field.null() ? UINT32_MAX : static_cast<std::uint32_t>(field.size()));
        at = std::ranges::copy(field.text(), at + 4).out;
    }
}

Cursor::Step Cursor::advance(Host& host, Buffer& out) {
    const Stage before = std::exchange(stage_, Stage::failed); // Unless it returns.
    if (before == Stage::opened) {
        start(host);
    } else if (before == Stage::failed) [[unlikely]] {
        problem(state::object_not_in_prerequisite_state, "a portal that has failed cannot be run").raise();
    }
    const bool counting = program_->count_total > 0;
    while (rows_left_ > 0) {
        if (work_ >= slice_end_) [[unlikely]] {
            if (work_ > limits::statement_work) {
                problem(state::program_limit_exceeded, "too much work is needed for one statement").raise();
            }
            slice_end_ = work_ + limits::slice_work;
            stage_ = Stage::running;
            return Step::working;
        }
        fetch();
        if (!counting) {
            write_row(host, out);
            stage_ = rows_left_ == 0 ? Stage::finished : Stage::running;
            return Step::row;
        }
        count_row(host);
    }
    if (counting) {
        write_row(host, out);
    }
    stage_ = Stage::finished;
    return counting ? Step::row : Step::done;
}

} // namespace notifyd::sql
