#include "libcore/base/text.hpp"
#include "tests/unit/catch.hpp"
#include "tests/unit/sql/fixture.hpp"

#include <random>

using namespace notifyd;
using namespace notifyd::sql;
using namespace notifyd::sql::testing;

namespace {

std::string payload_of(const std::string& literal) {
    const std::string text = "NOTIFY ch, " + literal;
    Script script;
    script.parse(text, {});
    return std::string{script.statements().front().payload};
}

Error parse_error(const std::string& text) {
    return error_of([&] { Script{}.parse(text, {}); });
}

} // namespace

TEST_CASE("every kind of string literal is decoded") {
    CHECK(payload_of(R"('it''s \n')") == R"(it's \n)");
    CHECK(payload_of("'a' -- it's\n 'b'") == "ab");
    CHECK(payload_of(R"(E'\t\'''\x41\101\u00e9\ud83d\ude42\q')") == "\t''AAé🙂q");
    CHECK(payload_of("E'\\x4'\n'1'") == "\0041");
    CHECK(payload_of(R"(U&'\00e9\+01F642\\')") == "é🙂\\");
    CHECK(payload_of("U&'!0041!!' /* c */ UESCAPE '!'") == "A!");
    CHECK(payload_of("$t$a$$b$T$c$t$") == "a$$b$T$c");
}

TEST_CASE("a name or literal that needs no change is not copied") {
    const std::string text = "NOTIFY orders, 'hello'";
    Script script;
    script.parse(text, {});
    CHECK(script.statements().front().name.data() == &text[7]);
    CHECK(script.statements().front().payload.data() == &text[16]);
    CHECK(script.statements().front().tag == "NOTIFY");
}

TEST_CASE("views survive a move of the script") {
    const std::string text = "LISTEN Folded";
    Script first;
    first.parse(text, {});
    const Script second = std::move(first);
    first = {};
    CHECK(second.statements().front().name == "folded");
}

TEST_CASE("channels are cut to their own limit, between characters, with a notice") {
    const std::string text = "LISTEN " + times(51, "é") + "; SAVEPOINT " + times(70, "s");
    Script script;
    script.parse(text, {.max_channel_bytes = 101});
    CHECK(script.statements()[0].name == times(50, "é"));
    CHECK(script.statements()[1].name == times(63, "s"));
    CHECK(script.notices().size() == 2);
}

TEST_CASE("a syntax error names its token and counts characters") {
    const Error error = parse_error("NOTIFY \"é\" 'x'");
    CHECK(error.message == "syntax error at or near \"'x'\"");
    CHECK(error.position == 12);
    CHECK(parse_error("LISTEN").message == "syntax error at end of input");
    CHECK(parse_error("LISTEN current_timestamp").state.code == "42601");
    CHECK(parse_error("LISTEN xcurrent_timestamp").state.code == "00000");
}

TEST_CASE("SQL that is out of scope parses, so that the statements before it run") {
    const std::string foreign =
        GENERATE("INSERT INTO t VALUES (';')", "SELECT * FROM t", "SELECT 2 * 3", "SELECT 1 WHERE true",
                 "SELECT (SELECT 1)", "DO $$BEGIN PERFORM 1; END$$", "EXECUTE p(2 * 3)", "SHOW ALL");
    Session session;
    CHECK(session.state_of("SELECT pg_notify('a', 'b'); " + foreign + "; SELECT 1") == "0A000");
    CHECK(session.notifications == 1);
    CHECK(parse_error(foreign + "; LISTEN").state.code == "42601");
}

TEST_CASE("a DO block holds subscriptions") {
    const std::string text = R"(DO $$BEGIN LISTEN "A"; UNLISTEN b; END$$)";
    Script script;
    script.parse(text, {});
    const auto body = body_of(script.statements().front());
    REQUIRE(body.size() == 2);
    CHECK(body[0].name == "A");
    CHECK(body[1].kind == StatementKind::unlisten);
}

TEST_CASE("nesting is refused at the limit, whichever way it grows") {
    using Shape = std::pair<std::string, std::string>;
    const auto [before, after] =
        GENERATE(Shape{"(", ")"}, Shape{"+ ", ""}, Shape{"", "+1"}, Shape{"", "::int"}, Shape{"", " IS NULL"},
                 Shape{"CAST(", " AS int)"}, Shape{"", "||''"});
    Session session;
    CHECK(session.state_of("SELECT " + times(limits::depth - 2, before) + "1" +
                           times(limits::depth - 2, after)) == "00000");
    CHECK(session.state_of("SELECT " + times(100'000, before) + "1" + times(100'000, after)) == "54001");
}

TEST_CASE("a query string's size is limited") {
    CHECK(parse_error(times(limits::statements, "END;")).state.code == "00000");
    CHECK(parse_error(times(limits::statements + 1, "END;")).state.code == "54000");
    CHECK(parse_error(times(limits::tokens, ";")).state.code == "54000");
    CHECK(parse_error("SELECT ARRAY[1" + times(limits::expressions, ",1") + "]").state.code == "54000");
    CHECK(parse_error(times(limits::notices + 1, "LISTEN " + times(64, "c") + ";")).state.code == "54000");
    CHECK(parse_error(times(limits::foreign_queries + 1, "SELECT 1*2;")).state.code == "0A000");
    CHECK(parse_error("SELECT U&'a'" + times(100'000, " UESCAPE U&'!'")).state.code == "42601");
    CHECK(parse_error(times(100'000, "/*") + times(100'000, "*/")).state.code == "00000");
}

TEST_CASE("damaged SQL gets an answer or an error that a client can read") {
    const Lines seeds{
        R"(NOTIFY U&"c\00e9" UESCAPE '!', E'\u00e9\x41''' /* a */ -- b)",
        R"(SELECT count(pg_notify('é', n || $a$x$a$)), -1.5e3::int8 FROM generate_series(1, 3) AS t(n))",
        R"(SELECT json_build_object('a', '{1,"2",NULL}'::int[], 1.5, now()), repeat('é', 2) <> 'x' IS NULL)",
        R"(SELECT * FROM json_array_elements_text('["\ud83d\ude42", {"é": [1e5]}, null]') e)",
        R"(SELECT unnest(ARRAY['a', 1::text]), CAST('1' AS double precision) + 0x1F, current_setting('TimeZone'))",
        R"(SET TIME ZONE INTERVAL '+01:30' HOUR TO MINUTE; SET datestyle = german, us; SELECT now())",
        R"(BEGIN READ ONLY; SET LOCAL statement_timeout TO '1.5s'; SET a.b = -1; DO $$BEGIN LISTEN a; END$$)",
    };
    std::mt19937 random{7};
    std::size_t answered = 0;
    for (int round = 0; round < 20'000; ++round) {
        std::string text = seeds[random() % seeds.size()];
        for (auto edits = random() % 3; edits > 0; --edits) {
            const std::string& donor = seeds[random() % seeds.size()];
            text.replace(random() % text.size(), random() % 4,
                         donor.substr(random() % donor.size(), random() % 4));
        }
        if (is_utf8(text)) {
            const Error error = error_of([&] { Session{}.run(text); });
            answered += error.state.code == "00000" ? 1 : 0;
            if (!is_utf8(error.message + error.detail) || error.message.find('\0') != std::string::npos ||
                error.position > text.size() + 1) {
                FAIL(text);
            }
        }
    }
    CHECK(answered > 5'000);
}
