#include "tests/unit/catch.hpp"
#include "tests/unit/sql/fixture.hpp"

#include <cstdlib>

using namespace notifyd;
using namespace notifyd::sql;
using namespace notifyd::sql::testing;
using namespace std::literals;

namespace {

std::size_t allocations = 0;

Parameter text(std::string_view bytes) {
    return {bytes, false, false};
}
Parameter binary(std::string_view bytes) {
    return {bytes, false, true};
}

} // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
    ++allocations;
    return std::malloc(bytes);
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
    return operator new(bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}
void operator delete(void* memory, std::size_t) noexcept {
    operator delete(memory);
}

TEST_CASE("publishing allocates nothing once it is warm") {
    Session session;
    session.recording = false;
    const std::string notify = "NOTIFY Orders, 'it''s'";
    const std::string payload = times(1000, "é");
    const auto plan = session.plan("SELECT pg_notify($1, $2 || 1)");
    const std::array parameters{text("orders"), text(payload)};
    Buffer out;
    std::size_t before = 0;
    for (int round = 0; round < 20; ++round) {
        before = round == 10 ? allocations : before;
        session.script.parse(notify, {});
        session.cursor.open(*plan, parameters, {}, session);
        out.clear();
        session.cursor.next(session, out);
    }
    const std::size_t after = allocations;
    CHECK(before > 0);
    CHECK(after == before);
    CHECK(session.notifications == 20);
}

TEST_CASE("a plan outlives its text, and a cursor its parameters") {
    Session session;
    std::string source = "SELECT pg_notify('Ch', $1 || 1.50) AS Sent";
    const auto plan = session.plan(source);
    std::string payload = "kept";
    session.cursor.open(*plan, std::array{text(payload)}, {}, session);
    CHECK(session.calls.empty());
    std::ranges::fill(source, '#');
    std::ranges::fill(payload, '#');
    session.script = {};

    Buffer out;
    plan->describe({}, Encoding::utf8(), out);
    CHECK(session.cursor.next(session, out) == Cursor::Step::row);
    CHECK(session.cursor.next(session, out) == Cursor::Step::done);
    CHECK(session.calls == Lines{"notify Ch kept1.50"});
    CHECK(out.view() ==
          "T\0\0\0\x1d\0\1sent\0\0\0\0\0\0\0\0\0\x08\xe6\0\4\xff\xff\xff\xff\0\0D\0\0\0\n\0\1\0\0\0\0"sv);
}

TEST_CASE("the types of parameters are inferred from their use") {
    Session session;
    const auto plan =
        session.plan("SELECT repeat($1, $2), $3 + 1::int8, $4 = 'a'::name FROM unnest($5::text[])", {1043});
    CHECK(std::ranges::equal(plan->parameter_types(), std::array<Oid, 5>{1043, 23, 20, 19, 1009}));
    CHECK(session.state_of("SELECT $2", {text("")}) == "42P18");
    CHECK(session.state_of("SELECT repeat($1, $1)", {text("")}) == "42P08");
}

TEST_CASE("notifyd's own functions reach the session") {
    Session session;
    session.run("SELECT notifyd_listen('A'), notifyd_listen('b', NULL), notifyd_listen_prefix('c', "
                "notifyd_position()),"
                "notifyd_unlisten('d'), notifyd_unlisten_prefix('e'), pg_reset_async_wakeup_stats()");
    CHECK(session.calls ==
          Lines{"listen A now", "listen b now", "listen c* here", "unlisten d", "unlisten e*", "reset"});
    CHECK(session.state_of("SELECT notifyd_listen_prefix(NULL)") == "22004");
    CHECK(session.row("SELECT *, avoided_wakeups + s.already_ahead FROM pg_get_async_wakeup_stats() s") ==
          "1|2|3|4|5|6|7|7");
    CHECK(session.run("SELECT pg_listening_channels(), pg_notification_queue_usage()") ==
          Lines{"one|0.25", "two|0.25"});
}

TEST_CASE("numbers are read and written as in PostgreSQL") {
    Session session;
    CHECK(session.row("SELECT 1.50, .5, 1e3, 1.5e-3, -0.0, 0x1F, 1_000, 2.5::int, 2.5::float8::int") ==
          "1.50|0.5|1000|0.0015|0.0|31|1000|3|2");
    CHECK(session.row("SELECT 1e15::float8, 1e14::float8, 1e-5::float8, 0.1::float8 + 0.2") ==
          "1e+15|100000000000000|1e-05|0.30000000000000004");
    CHECK(session.state_of("SELECT 9223372036854775807 + 1") == "22003");
    CHECK(session.run("SELECT * FROM generate_series(-9223372036854775808, 9223372036854775807, "
                      "9223372036854775807)") == Lines{"-9223372036854775808", "-1", "9223372036854775806"});
    CHECK(session.run("SELECT -12345.678", {}, 1) == Lines{"\0\3\0\1\x40\0\0\3\0\1\x09\x29\x1a\x7c"s});
}

TEST_CASE("binary parameters are checked") {
    Session session;
    const std::string array = "\0\0\0\1\0\0\0\1\0\0\0\x19\0\0\0\2\0\0\0\1\0\0\0\1a\xff\xff\xff\xff"s;
    CHECK(session.run("SELECT unnest($1::text[])", {binary(array)}) == Lines{"a", "~"});
    CHECK(session.run("SELECT $1::text[]", {binary(array)}, 1) == Lines{array});
    for (std::size_t size = 0; size < array.size(); ++size) {
        CHECK(session.state_of("SELECT $1::text[]", {binary({array.data(), size})}) != "00000");
    }
    CHECK(session.state_of("SELECT $1::text[]",
                           {binary("\0\0\0\1\0\0\0\0\0\0\0\x19\x7f\xff\xff\xff\0\0\0\1"sv)}) == "08P01");
    CHECK(session.row("SELECT $1::int2", {binary("\xff\xfe")}) == "-2");
    CHECK(session.state_of("SELECT $1::int2", {binary("abc")}) == "22P03");
}

TEST_CASE("a cursor that has failed does not go on") {
    Session session;
    const auto plan = session.plan("SELECT * FROM generate_series(1, 2, 0)");
    session.cursor.open(*plan, {}, {}, session);
    Buffer out;
    CHECK(error_of([&] { session.cursor.next(session, out); }).state.code == "22023");
    CHECK(error_of([&] { session.cursor.next(session, out); }).state.code == "55000");
    CHECK(out.empty());
}

TEST_CASE("each cast in a chain takes effect") {
    CHECK(Session{}.row("SELECT repeat('x', 70)::name::text::varchar") == times(63, "x"));
}

TEST_CASE("long work comes in slices") {
    Session session;
    const auto plan =
        session.plan(GENERATE("SELECT count(*) FROM generate_series(1, 1000000)",
                              "SELECT repeat('x', 1000000) IS NULL FROM generate_series(1, 100)"));
    session.cursor.open(*plan, {}, {}, session);
    Buffer out;
    std::size_t pauses = 0;
    for (Cursor::Step step{}; (step = session.cursor.next(session, out)) != Cursor::Step::done;) {
        pauses += step == Cursor::Step::working ? 1 : 0;
    }
    CHECK(pauses > 20);
    CHECK(session.cursor.memory_bytes() < 4 << 20);
}

TEST_CASE("sizes are limited") {
    Session session;
    CHECK(session.row("SELECT repeat('ab', 16777216) IS NULL") == "f");
    CHECK(session.state_of("SELECT repeat('ab', 16777217)") == "54000");
    CHECK(session.state_of("SELECT repeat('ab', 16777216) || 'c'") == "54000");
    CHECK(session.state_of("SELECT 1" + times(10, ", repeat('x', 30000000) IS NULL")) == "54000");
    CHECK(session.state_of("SELECT count(*) FROM generate_series(0, 4000000000)") == "54000");
    CHECK(session.state_of("SELECT 1" + times(limits::columns, ",1")) == "54011");
    CHECK(session.state_of("SELECT repeat('[', 100000)::json") == "54001");
    CHECK(session.row("SELECT count(*) FROM json_array_elements_text($1)",
                      {text("[" + times(150'000, '"' + times(100, "x") + "\",") + "1]")}) == "150001");
}

TEST_CASE("catalog queries are known by their shape") {
    Session session;
    CHECK(session.run("select T.oid,t.typname -- it's\nfrom pg_type AS t where t.typname in ('a', 'b');")
              .empty());
    CHECK(session.state_of("SELECT t.oid, t.typname FROM pg_type AS t") == "0A000");
    const std::string by_oid = "SELECT t.oid, t.typelem AS elemtype, t.typtype AS kind FROM "
                               "pg_catalog.pg_type AS t WHERE t.oid = $1";
    CHECK(session.run(by_oid, {binary("\0\0\0\x72"sv)}) == Lines{"114|0|b"});
    CHECK(session.run(by_oid, {text("1")}).empty());

    const auto has = [](const Lines& rows, std::string_view row) {
        return std::ranges::count(rows, row) == 1;
    };
    const Lines postgrex =
        session.run("SELECT t.oid, t.typname, t.typsend, t.typreceive, t.typoutput, t.typinput, "
                    "coalesce(d.typelem, t.typelem), 0, ARRAY (SELECT 1) FROM pg_type AS t WHERE true");
    CHECK(has(postgrex, "2278|void|void_send|void_recv|void_out|void_in|0|0|{}"));
    CHECK(has(postgrex, "1009|_text|array_send|array_recv|array_out|array_in|25|0|{}"));
    const Lines npgsql = session.run(
        "SELECT ns.nspname, t.oid, t.typname, t.typtype, t.typnotnull, t.elemtypoid FROM (SELECT 1) AS t");
    CHECK(has(npgsql, "pg_catalog|25|text|b|f|~"));
    CHECK(has(npgsql, "pg_catalog|1009|_text|a|f|25"));
    CHECK(session
              .run("SELECT typ.oid, att.attname, att.atttypid FROM pg_type AS typ JOIN x; SELECT typ.oid, "
                   "enumlabel FROM pg_enum JOIN x;"
                   "SELECT oid, * FROM pg_catalog.pg_type WHERE typname IN ('hstore','geometry')")
              .empty());
}
