"""Each limit in docs/guarantees.md: what is just within it works, and what is past it gets its SQLSTATE."""

import struct

import pytest

from crash.probes import KIB, MIB, cpu_seconds, heap_bytes
from support import LONG, wire

CHANNELS = 120_000


@pytest.fixture(scope="module")
def daemon(start_module_notifyd):
    return start_module_notifyd("--worker-timeout", "1min", workers=1)


def each(template, count):
    return "".join(template.format(number) for number in range(count))


def series(call, count):
    return f"SELECT count({call}) FROM generate_series(1, {count}) n"


def error_of(client, request):
    """Sends SQL, or messages and a Sync. The replies can be many, so they are only searched for an error."""
    client.send(wire.query(request) if isinstance(request, str) else request + wire.SYNC)
    tail = bytearray()
    while not tail.endswith((b"Z\0\0\0\5I", b"Z\0\0\0\5T", b"Z\0\0\0\5E")):
        chunk = client.socket.recv(MIB)
        assert chunk, f"closed after {bytes(tail[-300:])}"
        tail = tail[-64 * KIB:] + chunk
    return tail.partition(b"VERROR\0C")[2][:5].decode() or None


def named_portals(count):
    return wire.parse("SELECT 1") + b"".join(wire.bind(portal=f"p{number}") for number in range(count))


def nested_json(depth):
    return f"SELECT '{'[' * depth}{']' * depth}'::json"


# The request of a given size; the largest size that works; the SQLSTATE of one more.
LIMITS = {
    "payload": (lambda n: f"NOTIFY a, '{'x' * n}'", MIB, "22023"),
    "channel_name": (lambda n: f"SELECT pg_notify('{'c' * n}', '')", 63, "22023"),
    "transaction_mebibytes": (lambda n: series("pg_notify('a', n || repeat('x', 1048570))", n), 15, "54000"),
    "channels": (lambda n: series("notifyd_listen('c' || n)", n), CHANNELS, "54000"),
    "listen_commands": (lambda n: series("notifyd_unlisten('c')", n), 2 * CHANNELS + 1000, "54000"),
    "prepared_statements": (lambda n: each("PREPARE p{} AS SELECT 1;", n), 100_000, "54000"),
    "portals": (named_portals, 10_000, "54000"),
    "statements": (lambda n: "UNLISTEN *;" + "NOTIFY a;" * (n - 1), 1_000_000, "54000"),
    "long_identifiers": (lambda n: f"NOTIFY {'c' * 64};" * n, 10_000, "54000"),
    "nesting": (lambda n: f"SELECT {'(' * n}1{')' * n}", 999, "54001"),
    "operators": (lambda n: "SELECT 1" + "+1" * n, 1000, "54001"),
    "json_nesting": (nested_json, 1000, "54001"),
    "columns": (lambda n: "SELECT 1" + ",1" * (n - 1), 1664, "54011"),
    "argument_pairs": (lambda n: f"SELECT json_build_object({','.join(['1, 2'] * n)})", 50, "54023"),
    "value_bytes": (lambda n: f"SELECT repeat('x', {n}) IS NULL", 32 * MIB, "54000"),
    "custom_settings": (lambda n: each("SET my.s{} = 1;", n), 256, "54000"),
    "setting_bytes": (lambda n: f"SET my.s = '{'x' * n}'", 64 * KIB, "54000"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_the_limit_is_where_the_manual_says(daemon, name):
    request, most, sqlstate = LIMITS[name]
    with daemon.connect() as client:
        assert error_of(client, request(most)) is None
    with daemon.connect() as client:
        assert error_of(client, request(most + 1)) == sqlstate
        assert client.value("SELECT 1") == "1"


def repeated(client, request, times):
    return next(filter(None, (error_of(client, request(number)) for number in range(times))), None)


WIDE = "SELECT " + ",".join(["1" + "+1" * 100] * 900)
LONG_SET = f"SAVEPOINT s; SET my.s = '{{}}{'x' * 60_000}';"
# The nth request, and how many of them pass the limit.
EXCESSES = {
    "expressions": (lambda _: "SELECT " + ",".join(["1" + "+1" * 100] * 1000), 1),
    "tokens": (lambda _: ";" * 8_000_001, 1),
    "parsed_bytes": (lambda _: f"{WIDE};" * 40, 1),
    "rows": (lambda _: series("n", 4_000_000_001), 1),
    "row_work": (lambda _: "SELECT " + ",".join(["repeat('x', 30000000) IS NULL"] * 6), 1),
    "prepared_bytes": (lambda n: f"PREPARE p{n} AS SELECT '{'x' * 20_000_000}'", 14),
    "savepoints": (lambda n: "BEGIN;" * (n == 0) + "SAVEPOINT s;" * 50_001, 20),
    "setting_changes": (lambda n: "BEGIN;" * (n == 0) + each(LONG_SET, 300), 4),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_too_much_is_54000_and_the_session_goes_on(daemon, name):
    request, times = EXCESSES[name]
    with daemon.connect() as client:
        assert repeated(client, request, times) == "54000"
        assert client.query("ROLLBACK; SELECT 1").rows == [["1"]]


def test_a_transaction_that_is_too_large_publishes_nothing(daemon):
    with daemon.connect() as client:
        client.query("LISTEN a")
        assert error_of(client, LIMITS["transaction_mebibytes"][0](17)) == "54000"
        assert client.drain() == []


@pytest.mark.parametrize("start, header, sqlstate", [
    (True, b"Q" + struct.pack("!i", 32 * MIB + 5), "54000"),
    (True, b"Q" + struct.pack("!i", -1), "08P01"),
    (False, struct.pack("!i", 10_001), "08P01"),
])
def test_a_message_that_is_too_long_is_refused_before_its_body(daemon, start, header, sqlstate):
    with daemon.connect(start=start) as client:
        client.send(header)
        assert client.wait_closed().sqlstate == sqlstate


def test_the_longest_message_is_served(daemon):
    with daemon.connect() as client:
        assert client.value("SELECT 1".ljust(32 * MIB - 1)) == "1"


def test_a_login_must_finish_in_time(start_notifyd):
    daemon = start_notifyd("--startup-timeout", "1s")
    logged_in, silent, halfway = daemon.connect(), daemon.connect(start=False), daemon.connect(start=False)
    halfway.send(wire.startup({"user": "app"})[:-1])
    assert [each.wait_closed().sqlstate for each in (silent, halfway)] == ["57014"] * 2
    assert logged_in.value("SELECT 1") == "1"


GROWTH = {
    "channels": lambda n: [series("notifyd_listen('c' || n)", n), series("pg_notify('c' || n, '')", n),
                           series("notifyd_unlisten('c' || n)", n)],
    "channels_singly": lambda n: [each(do + " c{}; COMMIT; BEGIN;", n) for do in ("LISTEN", "UNLISTEN")],
    "notifications": lambda n: [series("pg_notify('a', n::text)", n)],
    "savepoints": lambda n: ["BEGIN;" + each("SAVEPOINT s{0}; NOTIFY a, '{0}';", n), "RELEASE s0; COMMIT"],
    "rollbacks": lambda n: ["BEGIN;" + each("NOTIFY a, '{}'; SAVEPOINT s; NOTIFY b; ROLLBACK TO s;", n)],
    "statements": lambda n: [each("SELECT {};", n)],
    "prepared_statements": lambda n: [each("PREPARE p{} AS SELECT 1;", n), each("DEALLOCATE p{};", n)],
}


@pytest.mark.parametrize("name", GROWTH)
def test_ten_times_the_size_costs_about_ten_times_as_much(start_notifyd, name):
    """A quadratic cost would be a hundred times. CPU time does not depend much on the machine's load."""
    daemon = start_notifyd(workers=1)
    [pid] = daemon.worker_pids()

    def cost(size):
        with daemon.connect() as client:
            seconds, heap = cpu_seconds(pid), heap_bytes(pid)
            for request in GROWTH[name](size):
                assert error_of(client, request) is None
            return cpu_seconds(pid) - seconds, heap_bytes(pid) - heap

    size = 10_000 if LONG else 5000
    (small_seconds, _), (large_seconds, large_heap) = cost(size), cost(10 * size)
    print(f"{name}: {large_seconds / small_seconds:.1f} times the CPU, {large_heap // size // 10} B each")
    assert large_seconds < 45 * small_seconds
    assert large_heap < 10 * size * 4 * KIB
