#include "tests/unit/catch.hpp"
#include "tests/unit/sql/fixture.hpp"

using namespace notifyd;
using namespace notifyd::sql;
using namespace notifyd::sql::testing;
using namespace std::literals;

namespace {

Lines reported(Settings& settings) {
    Buffer out;
    settings.report(out);
    Lines lines;
    while (const auto frame = pg::decode_frame(out.view(), SIZE_MAX)) {
        pg::FieldReader fields{frame->body};
        lines.emplace_back(fields.string()).append("=").append(fields.string());
        out.consume(frame->size());
    }
    return lines;
}

} // namespace

static_assert(sizeof(Settings) < 100, "every idle session has one");

TEST_CASE("start-up parameters override options, and are what RESET goes back to") {
    Session session{
        {{"application_name", "direct"},
         {"client_encoding", "'utf-8'"},
         {"options",
          R"(-c application_name=lost --statement-timeout=90000 -cmy.x=a\ b -c notifyd.positions=on)"}}};
    CHECK(session.values.positions());
    CHECK(session.values.milliseconds("statement_timeout") == 90'000);
    session.run("SET application_name = other; SET my.x = 1; SET notifyd.positions = off");
    CHECK_FALSE(session.values.positions());
    CHECK(session.run("RESET ALL; SHOW application_name; SHOW my.x; SHOW statement_timeout") ==
          Lines{"direct", "a b", "90s"});
    CHECK(session.values.positions());
    CHECK(error_of([] { Session{{{"options", "-c nothing"}}}; }).state.code == "42601");
    CHECK(error_of([] { Session{{{"search_path", "\xff"}}}; }).state.code == "22021");
}

TEST_CASE("only real changes are reported") {
    Session session;
    CHECK(reported(session.values).size() == 13);
    session.run("SET TIME ZONE 5.5; SET application_name = a; RESET application_name; SET jit = off");
    CHECK(reported(session.values) == Lines{"TimeZone=<+05:30>-05:30"});
    CHECK(reported(session.values).empty());
    session.values.end_transaction(false, false);
    CHECK(reported(session.values) == Lines{"TimeZone=UTC"});
}

TEST_CASE("a commit keeps the last SET that was not local or rolled back") {
    Session session;
    session.run("SET LOCAL a.x = 1; SET a.x = 2; SET LOCAL a.x = 3; SET LOCAL a.y = 4");
    const std::size_t savepoint = session.values.mark();
    session.run("SET a.x = 5; SET client_encoding = latin1; SET client_min_messages = error");
    CHECK_FALSE(session.values.wants(Severity::warning));
    session.values.rollback_to(savepoint);
    CHECK(session.values.get("a.x") == "3");
    CHECK(session.values.encoding().name() == "UTF8");
    CHECK(session.values.wants(Severity::notice));
    session.values.end_transaction(true, false);
    CHECK(session.run("SHOW a.x; SHOW a.y") == Lines{"2", ""});
}

TEST_CASE("transaction modes follow the defaults of their start, and pass along a chain") {
    Session session;
    session.run("BEGIN READ ONLY; SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE");
    session.values.end_transaction(true, true);
    CHECK(session.run("SHOW transaction_read_only; SHOW transaction_isolation") ==
          Lines{"on", "read committed"});
    CHECK(session.state_of("SELECT 1; SET TRANSACTION READ WRITE") == "25001");
    session.values.end_transaction(true, false);
    CHECK(session.run("SHOW transaction_read_only; SHOW transaction_isolation") ==
          Lines{"off", "serializable"});
}

TEST_CASE("what cannot be honoured is refused") {
    Session session;
    CHECK(session.state_of("SET standard_conforming_strings = off") == "0A000");
    CHECK(session.state_of("SET notifyd.position = on") == "42602");
    CHECK(session.state_of("SET SESSION AUTHORIZATION admin") == "42501");
    CHECK(session.state_of("SET TIME ZONE '../../etc/localtime'") == "22023");
    CHECK(session.state_of("SELECT set_config('a.b', repeat('x', 70000), false)") == "54000");
    CHECK(session.state_of(
              "SELECT set_config('a.b', repeat('x', 60000), false) IS NULL FROM generate_series(1, 2000)") ==
          "54000");
    CHECK(Session{}.state_of("SELECT set_config('a.b' || n, '', false) FROM generate_series(0, 256) n") ==
          "54000");
}

TEST_CASE("now() follows TimeZone and DateStyle") {
    Session session;
    CHECK(session.row("SELECT now(), json_build_object('t', now())") ==
          R"(2024-07-03 09:46:40.12+00|{"t" : "2024-07-03T09:46:40.12+00:00"})");
    CHECK(session.row("SET TIME ZONE -3.5; SELECT now()") == "2024-07-03 06:16:40.12-03:30");
    CHECK(session.row("SET TIME ZONE 'europe/berlin'; SET datestyle = German; SELECT now()") ==
          "03.07.2024 11:46:40.12 CEST");
}

TEST_CASE("encodings convert both ways and name the bytes at fault") {
    Buffer scratch;
    const Encoding& latin1 = *Encoding::find("iso-8859-1");
    CHECK(latin1.to_utf8("caf\xe9", scratch) == "café");
    CHECK(latin1.from_utf8("café", scratch) == "caf\xe9");
    CHECK(Encoding::find("sjis")->to_utf8("\x83\x5c\\", scratch) == "ソ\\");
    CHECK(
        error_of([&] { latin1.from_utf8("a€", scratch); }).message ==
        R"(character with byte sequence 0xe2 0x82 0xac in encoding "UTF8" has no equivalent in encoding "LATIN1")");
    CHECK(error_of([&] { latin1.to_utf8("\xe9\0"sv, scratch); }).state.code == "22021");
    CHECK(error_of([&] { Encoding::utf8().to_utf8(times(5000, "é") + "\xc3(", scratch); }).message ==
          R"(invalid byte sequence for encoding "UTF8": 0xc3 0x28)");
    CHECK(Encoding::find("") == nullptr);
}

TEST_CASE("a zero or high byte is noticed wherever it is") {
    for (std::size_t size = 1; size < 40; ++size) {
        REQUIRE(is_plain_ascii(std::string(size, '\1')));
        for (std::size_t at = 0; at < size; ++at) {
            for (const char bad : {'\0', '\x80', '\xff'}) {
                REQUIRE_FALSE(is_plain_ascii(std::string(size, 'a').replace(at, 1, 1, bad)));
            }
        }
    }
}
