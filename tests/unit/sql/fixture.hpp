#pragma once

#include "daemon/sql/cursor.hpp"
#include "daemon/sql/settings.hpp"
#include "protocol/sql/script.hpp"

namespace notifyd::sql::testing {

using Lines = std::vector<std::string>;

/// The Error that `action` throws; SQLSTATE 00000 if it throws none.
template <class Action>
Error error_of(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return error;
    }
    return {SqlState{"00000"}, ""};
}

inline std::string times(std::size_t count, std::string_view part) {
    std::string text;
    while (count-- > 0) {
        text += part;
    }
    return text;
}

/// A session with no broker: it runs SELECT, SHOW and SET, and writes down what SQL asks of it.
class Session final : public Host {
public:
    explicit Session(const std::vector<Settings::StartupParameter>& parameters = {}) {
        values.start("app", parameters);
    }

    std::shared_ptr<const Plan> plan(const std::string& text, const std::vector<Oid>& types = {}) {
        script.parse(text, {});
        return Plan::make(script.statements().front(), types, true);
    }

    /// Each row as "a|b", with "~" for NULL.
    Lines run(const std::string& text, const std::vector<Parameter>& parameters = {},
              std::uint16_t format = 0) {
        Lines rows;
        script.parse(text, {});
        for (const Statement& statement : script.statements()) {
            if (statement.kind == StatementKind::set || statement.kind == StatementKind::begin) {
                values.apply(statement, *this);
            } else if (statement.kind == StatementKind::query ||
                       statement.kind == StatementKind::unsupported) {
                const auto query = Plan::make(statement, {}, !parameters.empty());
                cursor.open(*query, parameters, {&format, 1}, *this);
                read_rows(rows);
            }
        }
        return rows;
    }
    std::string row(const std::string& text, const std::vector<Parameter>& parameters = {}) {
        return run(text, parameters).at(0);
    }
    std::string state_of(const std::string& text, const std::vector<Parameter>& parameters = {}) {
        return std::string{error_of([&] { run(text, parameters); }).state.code};
    }

    void notify(std::string_view channel, std::string_view payload) override {
        ++notifications;
        if (recording) {
            calls.push_back("notify " + std::string{channel} + " " + std::string{payload});
        }
    }
    void listen(const Listen& request) override {
        calls.push_back("listen " + std::string{request.name} + (request.prefix ? "* " : " ") +
                        std::string{request.after.value_or("now")});
    }
    void unlisten(std::string_view name, bool prefix) override {
        calls.push_back("unlisten " + std::string{name} + (prefix ? "*" : ""));
    }
    std::string position() override { return "here"; }
    std::vector<std::string> listening_channels() override { return {"one", "two"}; }
    double queue_usage() override { return 0.25; }
    std::array<std::int64_t, 7> wakeup_stats() override { return {1, 2, 3, 4, 5, 6, 7}; }
    void reset_wakeup_stats() override { calls.emplace_back("reset"); }
    std::int32_t pid() override { return 42; }
    std::string_view database() override { return "db"; }
    Settings& settings() override { return values; }
    std::int64_t transaction_start_us() override { return 1'720'000'000'120'000; }
    bool in_transaction_block() override { return true; }
    void notice(Severity, const Error& content) override { calls.push_back(content.message); }
    const Encoding& encoding() override { return values.encoding(); }

    Settings values;
    Script script;
    Cursor cursor;
    Lines calls;
    bool recording = true;
    std::size_t notifications = 0;

private:
    void read_rows(Lines& rows) {
        Buffer out;
        while (cursor.next(*this, out) != Cursor::Step::done) {
            if (out.empty()) {
                continue;
            }
            pg::FieldReader fields{pg::decode_frame(out.view(), SIZE_MAX).value().body};
            std::string& line = rows.emplace_back();
            for (std::size_t left = fields.u16(); left > 0; --left) {
                const std::uint32_t length = fields.u32();
                line.append(length == UINT32_MAX ? "~" : fields.bytes(length)).append(left > 1 ? "|" : "");
            }
            fields.expect_end();
            out.clear();
        }
    }
};

} // namespace notifyd::sql::testing
