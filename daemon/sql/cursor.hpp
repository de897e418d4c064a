#pragma once

#include "daemon/sql/host.hpp"
#include "daemon/sql/plan.hpp"

namespace notifyd::sql {

struct Parameter {
    std::string_view bytes;
    bool null;
    bool binary;
};

/// One run of a Plan, which must outlive it. Opening a Cursor again reuses its memory.
class Cursor {
public:
    enum class Step { row, working, done };

    /// Decodes and copies the parameters, of which there are as many as the plan has. Runs nothing yet.
    void open(const Plan& plan, std::span<const Parameter> parameters,
              std::span<const std::uint16_t> result_formats, Host& host);
    /// The arguments of EXECUTE run with the first call of next(). As in PostgreSQL, they cannot refer to
    /// the parameters of the Bind around them.
    void open_execute(const Plan& prepared, const Statement& execute,
                      std::span<const std::uint16_t> result_formats, Host& host);

    /// Appends at most one DataRow, and nothing if it throws. `working` ends a slice of work: the caller
    /// should let others run, and then call again. Once it has thrown, it cannot go on.
    Step next(Host& host, Buffer& out) { return stage_ == Stage::finished ? Step::done : advance(host, out); }
    std::size_t memory_bytes() const { return lasting_.capacity() + per_row_.capacity(); }

private:
    enum class Stage : std::uint8_t { opened, running, finished, failed };

    std::span<Value> reset(const Plan& plan, std::span<const std::uint16_t> result_formats, Host& host);
    Step advance(Host& host, Buffer& out);
    void start(Host& host);
    void start_series(std::span<const Value> bounds);
    void fetch();
    void count_row(Host& host);
    void write_row(Host& host, Buffer& out);
    void account(const Context& context);

    const Program* program_ = nullptr;
    Stage stage_ = Stage::finished;
    Arena lasting_;
    Arena per_row_;
    std::span<const std::uint16_t> formats_;
    std::span<const Node*> arguments_; ///< Of EXECUTE.
    Value* parameters_ = nullptr;
    Value* counts_ = nullptr;
    Value* number_ = nullptr; ///< The current row of a series.
    const Value* row_ = nullptr;
    const Value* next_row_ = nullptr;
    std::uint64_t next_number_ = 0; ///< Unsigned, since it may wrap after the last row.
    std::uint64_t step_ = 0;
    std::uint64_t rows_left_ = 0;
    std::uint64_t work_ = 0;
    std::uint64_t slice_end_ = 0;
};

} // namespace notifyd::sql
