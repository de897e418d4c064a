#pragma once

#include "daemon/sql/encoding.hpp"
#include "daemon/sql/host.hpp"
#include "protocol/sql/statement.hpp"

#include <memory>
#include <span>
#include <utility>

namespace notifyd::sql {

/// One session's values for SET and SHOW. It stores only those that differ from the defaults.
class Settings {
public:
    using StartupParameter = std::pair<std::string_view, std::string_view>;

    Settings();
    Settings(Settings&&) noexcept;
    Settings& operator=(Settings&&) noexcept;
    ~Settings();

    /// The parameters, without user and database, become what RESET goes back to.
    void start(std::string_view user, std::span<const StartupParameter> startup_parameters);

    std::string_view user() const { return user_; }
    bool knows(std::string_view name) const { return find(name).has_value(); }
    std::string get(std::string_view name) const;
    /// Of a timeout, such as statement_timeout; 0 for none.
    std::int64_t milliseconds(std::string_view name) const;
    /// Whether a timeout that ends the session has ever been other than 0.
    bool has_set_session_timeout() const { return has_set_session_timeout_; }
    /// Of its values, and of what a rollback would restore.
    std::size_t memory_bytes() const { return memory_bytes_; }
    const Encoding& encoding() const { return *encoding_; }
    bool positions() const { return positions_; }
    bool wants(Severity severity) const { return static_cast<int>(severity) >= hidden_severities_; }

    /// For the kinds set and begin.
    void apply(const Statement& statement, Host& host);
    /// No value means the one at start. A local one lasts until the transaction ends.
    void set(std::string_view name, std::optional<std::string_view> value, bool local);
    void reset_all();
    /// After a query, the transaction's isolation level is fixed.
    void note_query() { queried_ = true; }

    /// For a savepoint.
    std::size_t mark() const { return undo_entries_; }
    void rollback_to(std::size_t mark);
    /// Every transaction ends with this. A chained one hands its modes to the next.
    void end_transaction(bool committed, bool chain) {
        queried_ = false;
        if (undo_entries_ > 0) [[unlikely]] {
            settle(committed, chain);
        }
    }

    /// Appends ParameterStatus for what has changed since the last call, or at first for everything.
    void report(Buffer& out) {
        if (unreported_) [[unlikely]] {
            write_report(out);
        }
    }

private:
    /// A place in the table of definitions, or past its end for an application's own setting.
    using Id = std::uint16_t;
    struct Entry {
        Id id;
        std::string value;
    };
    struct Changes;

    std::optional<Id> find(std::string_view name) const;
    Id find_or_add(std::string_view name);
    std::string_view value_of(Id id) const;
    std::string_view value_at_start(Id id) const;
    std::string checked(Id id, std::string_view proposed) const;
    void check_mode_change(Id id, std::string_view value) const;
    void start_with(std::string_view name, std::string_view value);
    void start_with_options(std::string_view options);
    Changes& changes();
    void change(Id id, std::optional<std::string> value, bool local);
    void store(Id id, std::optional<std::string> value);
    void refresh(Id id);
    void measure();
    void settle(bool committed, bool chain);
    void write_report(Buffer& out);

    std::string user_;
    std::vector<Entry> at_start_;
    std::unique_ptr<Changes> changes_;
    const Encoding* encoding_ = &Encoding::utf8();
    std::uint32_t undo_entries_ = 0;
    std::uint32_t memory_bytes_ = 0;
    std::uint8_t hidden_severities_ = 0;
    bool positions_ = false;
    bool has_set_session_timeout_ = false;
    bool queried_ = false;
    bool unreported_ = true;
    bool greeted_ = false;
};

} // namespace notifyd::sql
