"""Clients that hog, stall or talk nonsense cost a bounded amount, and the others carry on."""

import contextlib
import random
import resource
import socket
import struct

import pytest

from crash.probes import KIB, MIB, assert_idle, descriptors, heap_bytes, listener, peak_bytes
from support import ServerError, wait_until, wire


@pytest.fixture
def daemon(start_notifyd):
    """One worker, and a bystander on it who must still be served afterwards."""
    daemon = start_notifyd(workers=1)
    [daemon.worker_pid] = daemon.worker_pids()
    daemon.bystander = listener(daemon, "bystander")
    yield daemon
    assert_served(daemon)


def assert_served(daemon):
    daemon.bystander.query("NOTIFY bystander, 'still here'")
    assert [each.payload for each in daemon.bystander.drain()] == ["still here"]


def send_until_refused(client, request):
    """Returns how many whole requests were taken before the server stopped reading."""
    client.socket.settimeout(0.5)
    requests, sent = request * (1 + 64 * KIB // len(request)), 0
    with contextlib.suppress(TimeoutError):
        while sent < 256 * MIB:
            sent += client.socket.send(requests[sent % len(request):])
    client.socket.settimeout(30)
    assert sent < 256 * MIB, "the server never stopped reading"
    return sent // len(request)


@pytest.mark.parametrize("request_bytes", [
    wire.query(f"SELECT repeat('x', 10000) -- {'padding' * 500}"),
    wire.query("SELECT * FROM generate_series(1, 1000000000)"),
    wire.query(f"not SQL {'x' * 1000}"),
    wire.parse("SELECT repeat('x', 10000)") + wire.bind() + wire.execute(),
    wire.SYNC,
], ids=["queries", "endless_rows", "errors", "no_sync", "syncs"])
def test_a_client_that_never_reads_is_no_longer_read_from(daemon, request_bytes):
    before = heap_bytes(daemon.worker_pid)
    client = daemon.connect(receive_buffer=16 * KIB)
    send_until_refused(client, request_bytes)
    assert heap_bytes(daemon.worker_pid) < before + 4 * MIB
    assert_served(daemon)
    client.close()
    wait_until(lambda: daemon.control("stats")["connections"] == 1, "its session to end")


def test_it_costs_no_cpu_meanwhile_and_gets_every_reply_once_it_reads(daemon):
    client = daemon.connect(receive_buffer=16 * KIB)
    count = send_until_refused(client, wire.query(f"SELECT '{'x' * 4000}'"))
    assert_idle(daemon.worker_pid)
    assert all(client.read_until().rows == [["x" * 4000]] for _ in range(count))


@pytest.mark.parametrize("sql", [
    "SELECT count(*) FROM generate_series(1, 3999999999)",
    "SELECT count(repeat('x', 1000000 + n - n)) FROM generate_series(1, 1000000) n",
    "SELECT count(pg_notify('a', 'the same')) FROM generate_series(1, 3999999999)",
])
def test_an_endless_statement_shares_its_worker_and_can_be_cancelled(daemon, sql):
    hog = daemon.connect()
    hog.send(wire.query(sql))
    wait_until(lambda: daemon.control("clients", state="active")["total"], "it to run")
    for _ in range(5):
        assert_served(daemon)
    daemon.connect(start=False).send(wire.cancel(hog.pid, hog.secret))
    assert hog.read_until().error.sqlstate == "57014"


def test_a_length_that_is_only_claimed_costs_no_memory(daemon):
    before = heap_bytes(daemon.worker_pid)
    liars = [daemon.connect() for _ in range(100)]
    for each in liars:
        each.send(b"Q" + struct.pack("!i", 30 * MIB) + b"SELECT")
    assert_served(daemon)
    assert heap_bytes(daemon.worker_pid) < before + 4 * MIB


def test_unfinished_input_is_limited_for_each_worker(daemon):
    hoarders = [daemon.connect() for _ in range(40)]
    unfinished = wire.query(" " * (31 * MIB))[:-1]
    for each in hoarders:
        with contextlib.suppress(ConnectionError):
            each.send(unfinished)
    closed = wait_until(lambda: daemon.control("stats")["sessions_terminated"], "some to be closed")
    assert closed < 30
    assert "(53200)" in daemon.log()
    assert peak_bytes(daemon.worker_pid) < 1200 * MIB


def test_running_out_of_memory_closes_only_the_client_that_asked_for_it(daemon):
    with open(f"/proc/{daemon.worker_pid}/statm") as sizes:
        cap = int(sizes.read().split()[0]) * resource.getpagesize() + 48 * MIB
    resource.prlimit(daemon.worker_pid, resource.RLIMIT_AS, (cap, cap))
    for sql in ("SELECT repeat('x', 30000000), repeat('y', 30000000)", "SELECT 1, 2, 3;" * 900_000,
                "SELECT count(notifyd_listen('c' || n)) FROM generate_series(1, 120000) n"):
        client = daemon.connect()
        client.send(wire.query(sql))
        assert client.read_until("EZ").error.sqlstate == "53200"
        assert_served(daemon)


def test_nonsense_ends_only_its_own_connection(daemon):
    chance = random.Random(4)
    valid = b"".join([
        wire.query("LISTEN a; BEGIN; NOTIFY a, 'x'; COMMIT"), wire.parse("SELECT pg_notify($1, $2)", "s"),
        wire.bind(["a", "y"], "s", "p"), wire.describe("P", "p"), wire.execute("p"), wire.SYNC])
    before = len(descriptors(daemon.worker_pid))
    for _ in range(300):
        damaged = bytearray(wire.startup({"user": "app"}) + valid)
        for _ in range(chance.randint(1, 3)):
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        with daemon.connect(start=False) as client:
            client.send(damaged[:chance.randint(len(damaged) // 2, 2 * len(damaged))])
            client.socket.shutdown(socket.SHUT_WR)
            client.wait_closed()
    wait_until(lambda: len(descriptors(daemon.worker_pid)) == before, "every descriptor to be closed")


def allow_descriptors(daemon, more):
    limit = len(descriptors(daemon.worker_pid)) + more
    resource.prlimit(daemon.worker_pid, resource.RLIMIT_NOFILE, (limit, limit))


def fill(daemon):
    """Connects until that is refused."""
    clients = []
    with pytest.raises(ServerError) as refusal:
        while len(clients) < 1000:
            clients.append(daemon.connect())
    assert (refusal.value.severity, refusal.value.sqlstate) == ("FATAL", "53300")
    return clients


def test_out_of_descriptors_new_clients_are_told_and_nothing_spins(daemon):
    allow_descriptors(daemon, 20)
    clients = fill(daemon)
    crowd = [daemon.connect(start=False) for _ in range(30)]
    for each in crowd:
        each.send(wire.startup({"user": "app"}))
    assert_idle(daemon.worker_pid)
    for each in crowd:
        with each:
            assert each.wait_closed().sqlstate == "53300"
    assert all(each.value("SELECT 1") == "1" for each in clients)
    for each in clients:
        each.close()
    assert wait_until(daemon.connect, "room", ignoring=ServerError).value("SELECT 1") == "1"


def test_connections_that_never_log_in_make_way_when_descriptors_are_short(daemon):
    allow_descriptors(daemon, 20)
    silent = [daemon.connect(start=False) for _ in range(20)]
    assert wait_until(daemon.connect, "a login", ignoring=ServerError).value("SELECT 1") == "1"
    assert silent[0].wait_closed().sqlstate == "53300"


def test_max_connections_counts_over_all_workers_and_a_dead_one_frees_its_share(start_notifyd):
    daemon = start_notifyd("--max-connections", 30)
    clients = fill(daemon)
    assert len(clients) == 30
    assert all(each.value("SELECT 1") == "1" for each in clients)
    daemon.kill_worker(0)
    assert len(fill(daemon)) == sum(daemon.worker_of(each) == 0 for each in clients)
