#pragma once

#include "protocol/sql/arena.hpp"
#include "protocol/sql/limits.hpp"

#include <bit>
#include <cstdint>

namespace notifyd::sql {

class Host;

/// Two registers. It does not know its type, and does not own its text or items.
class Value {
public:
    Value() = default; ///< NULL.
    static Value of_integer(std::int64_t number) { return {number, 0}; }
    static Value of_bool(bool truth) { return of_integer(truth ? 1 : 0); }
    static Value of_real(double number) { return of_integer(std::bit_cast<std::int64_t>(number)); }
    static Value of_text(std::string_view text) { return {text.data(), text.size()}; }
    static Value of_items(std::span<const Value> items) { return {items.data(), items.size()}; }
    static Value of_void() { return of_text(""); }

    bool null() const { return size_and_presence_ == 0; }
    /// Of text or items; otherwise 0.
    std::size_t size() const { return size_and_presence_ >> 1; }
    std::int64_t integer() const { return integer_; }
    double real() const { return std::bit_cast<double>(integer_); }
    /// Empty for NULL.
    std::string_view text() const { return {static_cast<const char*>(data_), size()}; }
    std::span<const Value> items() const { return {static_cast<const Value*>(data_), size()}; }

private:
    Value(std::int64_t number, int) : integer_{number}, size_and_presence_{1} {}
    Value(const void* data, std::size_t size) : data_{data}, size_and_presence_{size << 1 | 1} {}

    union {
        const void* data_ = "";
        std::int64_t integer_;
    };
    std::size_t size_and_presence_ = 0;
};

/// The memory and the allowance of work for one row, one Bind or one plan.
class Context {
public:
    /// There is no host while planning, when only literals are read.
    Context(Arena& arena, Host* host) : arena_{arena}, host_{host} {}

    Host& host() const { return *host_; }
    std::size_t work() const { return work_; }
    void charge(std::size_t work) {
        work_ += work;
        if (work_ > limits::row_work) [[unlikely]] {
            exceed_work();
        }
    }
    void charge_parsing(std::string_view text) { charge(text.size() * limits::parsing_weight); }

    char* allocate(std::size_t bytes) {
        charge(bytes);
        return arena_.allocate(bytes);
    }
    /// For text that a statement builds, which is bounded more tightly than what a client sends.
    char* allocate_value(std::size_t bytes);
    std::span<Value> values(std::size_t count) {
        charge(count * sizeof(Value));
        return arena_.array<Value>(count);
    }
    Value keep(std::span<const Value> items) {
        charge(items.size_bytes());
        return Value::of_items(arena_.copy(items));
    }
    std::string_view copy(std::string_view text) {
        charge(text.size());
        return arena_.copy(text);
    }

    /// Validated UTF-8, in this context's memory.
    std::string_view from_client(std::string_view bytes);
    std::string_view to_client(std::string_view text) { return text.empty() ? text : encode(text); }

private:
    [[noreturn]] static void exceed_work();
    std::string_view encode(std::string_view text);

    Arena& arena_;
    Host* host_;
    std::size_t work_ = 0;
};

} // namespace notifyd::sql
