// The input is a query string, and then its parameters, each after the byte 0xff. A parameter's first
// byte is n for NULL, b for binary and anything else for text.
// Links: sql

#include "daemon/sql/cursor.hpp"
#include "daemon/sql/settings.hpp"
#include "libcore/base/text.hpp"
#include "protocol/sql/script.hpp"
#include "tests/fuzz/server_frames.hpp"
#include "tests/fuzz/target.hpp"

namespace notifyd {
namespace {

using sql::StatementKind;

constexpr int max_rows = 20;

void check_text(std::string_view text) {
    require(is_utf8(text) && text.find('\0') == std::string_view::npos, "text is UTF-8 with no zero byte");
}

class CheckingHost final : public sql::Host {
public:
    CheckingHost() { settings_.start("app", {}); }

    void notify(std::string_view channel, std::string_view payload) override {
        check_text(channel);
        check_text(payload);
    }
    void listen(const sql::Listen& request) override { check_text(request.name); }
    void unlisten(std::string_view name, bool) override { check_text(name); }
    std::string position() override { return "position"; }
    std::vector<std::string> listening_channels() override { return {"a", "é"}; }
    double queue_usage() override { return 0.25; }
    std::array<std::int64_t, 7> wakeup_stats() override { return {}; }
    void reset_wakeup_stats() override {}
    std::int32_t pid() override { return 1; }
    std::string_view database() override { return "app"; }
    sql::Settings& settings() override { return settings_; }
    std::int64_t transaction_start_us() override { return 1'700'000'000'123'456; }
    bool in_transaction_block() override { return true; }
    void notice(sql::Severity, const Error&) override {}
    const sql::Encoding& encoding() override { return settings_.encoding(); }

private:
    sql::Settings settings_;
};

class Runner {
public:
    explicit Runner(std::string_view parameters) {
        while (!parameters.empty()) {
            const std::string_view field = take_until(parameters, '\xff');
            parameters_.push_back(
                {field.substr(field.empty() ? 0 : 1), field.starts_with('n'), field.starts_with('b')});
        }
    }

    void run(const sql::Statement& statement) {
        try {
            dispatch(statement);
        } catch (const Error& refusal) {
            require(!refusal.message.empty(), "a refusal says why");
        }
        host_.settings().report(out_);
        while (const auto frame = pg::decode_frame(out_.view(), INT32_MAX)) {
            check_server_frame(*frame);
            out_.consume(frame->size());
        }
        require(out_.empty(), "an error leaves no part of a message behind");
    }

private:
    void dispatch(const sql::Statement& statement) {
        switch (statement.kind) {
        case StatementKind::query: select(*sql::Plan::make(statement, {}, true)); break;
        case StatementKind::prepare:
            prepared_ = sql::Plan::make(statement, {}, true);
            select(*prepared_);
            break;
        case StatementKind::execute:
            if (prepared_) {
                cursor_.open_execute(*prepared_, statement, {}, host_);
                fetch();
            }
            break;
        case StatementKind::begin:
        case StatementKind::set: host_.settings().apply(statement, host_); break;
        case StatementKind::commit:
        case StatementKind::rollback:
            host_.settings().end_transaction(statement.kind == StatementKind::commit, statement.chain);
            break;
        case StatementKind::do_block:
            for (const sql::Statement& inner : sql::body_of(statement)) {
                dispatch(inner);
            }
            break;
        case StatementKind::unsupported: sql::refuse(statement);
        default: host_.notify(statement.name, statement.payload);
        }
    }

    void select(const sql::Plan& plan) {
        std::vector<sql::Parameter> parameters = parameters_;
        parameters.resize(plan.parameter_types().size(), {"1", false, false});
        for (const std::uint16_t format : {0, 1}) {
            plan.describe({&format, 1}, host_.encoding(), out_);
            cursor_.open(plan, parameters, {&format, 1}, host_);
            fetch();
        }
    }

    /// Stops at the end of the first slice of work, since a statement may rightly run for hours.
    void fetch() {
        for (int rows = 0; rows < max_rows && cursor_.next(host_, out_) == sql::Cursor::Step::row; ++rows) {
        }
    }

    CheckingHost host_;
    std::vector<sql::Parameter> parameters_;
    std::shared_ptr<const sql::Plan> prepared_;
    sql::Cursor cursor_;
    Buffer out_;
};

} // namespace

void fuzz(std::string_view input) {
    const std::string text{take_until(input, '\xff')};
    sql::Script script;
    try {
        Buffer scratch;
        script.parse(sql::Encoding::utf8().to_utf8(text, scratch), {});
    } catch (const Error& refusal) {
        require(refusal.position <= text.size() + 1, "an error points into the query");
        return;
    }
    Runner runner{input};
    for (const sql::Statement& statement : script.statements()) {
        runner.run(statement);
    }
}

} // namespace notifyd
