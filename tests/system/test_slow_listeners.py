"""A listener that does not read loses nothing and holds nobody up, until the backlog's limit."""

import ctypes
import resource
import socket
import struct
import subprocess
import time
from functools import partial

import pytest

from crash.load import Load
from crash.probes import (KIB, MIB, Stream, allow_many_descriptors, connect_tls, cpu_seconds, disk_bytes,
                          heap_bytes, listener, tls_settings, unsent_bytes)
from support import LONG, ServerError, wait_until

SMALL_QUEUE = ("--queue-bytes", "4MiB")


def stuck_listener(daemon, *channels, **options):
    return listener(daemon, *channels, receive_buffer=64 * KIB, **options)


def stat(daemon, name):
    return daemon.control("stats")[name]


def wait_for_no_backlog(daemon):
    wait_until(lambda: stat(daemon, "backlog_bytes") == stat(daemon, "spilled_bytes") == 0, "no backlog")
    assert disk_bytes(*daemon.worker_pids()) == 0


def closing_error(stream, client):
    """The client gets the start of the stream with no gap, and then a FATAL."""
    with pytest.raises(ServerError) as closing:
        stream.expect(client)
    assert closing.value.severity == "FATAL"
    assert client.wait_closed().fields == closing.value.fields
    return closing.value


def test_a_stuck_listener_gets_everything_in_the_end_and_costs_no_memory(notifyd):
    stuck, healthy = stuck_listener(notifyd, "a", worker=0), listener(notifyd, "a", worker=0)
    stream, pids = Stream(notifyd.connect(worker=1), "a"), notifyd.worker_pids()
    total, step = (2048 if LONG else 160) * MIB, 8 * MIB
    most_heap = 0
    for _ in range(total // step):
        first = stream.sent
        stream.send(step)
        stream.expect(healthy, first)
        most_heap = max(most_heap, heap_bytes(*pids))
    on_disk = disk_bytes(*pids)
    print(f"{total // MIB} MiB sent, {on_disk // MIB} MiB on disk, heap at most {most_heap // KIB} KiB")
    assert total - 72 * MIB < on_disk < total * 1.02
    assert most_heap < 24 * MIB

    stream.expect(stuck, 0, stream.sent // 2)
    assert disk_bytes(*pids) < total // 2 + 8 * MIB  # Space comes back as it reads.
    stream.expect(stuck, stream.sent // 2)
    assert stuck.drain() == []
    wait_for_no_backlog(notifyd)
    assert heap_bytes(*pids) < 24 * MIB


def test_a_reader_at_a_tenth_of_the_publishers_speed_loses_nothing(start_notifyd):
    daemon = start_notifyd(*SMALL_QUEUE)
    slow, stream = stuck_listener(daemon, "a"), Stream(daemon.connect(), "a", 1000, 100_000)
    for turn in range(200):
        stream.send(100_000)
        stream.expect(slow, 10 * turn, 10)
    assert stat(daemon, "spilled_bytes") > 8 * MIB
    stream.expect(slow, 2000)
    wait_for_no_backlog(daemon)


def test_listeners_that_stop_and_go_keep_one_order_over_several_channels(start_notifyd, tmp_path):
    daemon = start_notifyd("--queue-bytes", "2MiB", config=tls_settings(tmp_path))
    with Load() as load:
        fitful = [load.listen(partial(connect, receive_buffer=16 * KIB), channels, resume=resume)
                  for connect in (daemon.connect, partial(connect_tls, daemon))
                  for channels, resume in [("ab", False), ("bcd", True)]]
        load.listen(daemon.connect, "abcd")
        for _ in range(3):
            load.publish(daemon.connect, "abcde", padding_bytes=(0, 30_000), pause_s=0)
        for each in fitful * 2:
            each.running.clear()
            load.advance(40)
            each.running.set()
        assert load.check()["histories"] == 5
    assert stat(daemon, "bytes_spilled") > 0


def test_a_listener_idle_in_a_transaction_outlives_other_traffic_at_no_cost_in_disk(start_notifyd):
    daemon = start_notifyd(*SMALL_QUEUE, "--max-backlog-bytes", "1MiB", workers=1)
    idle, healthy = listener(daemon, "quiet"), listener(daemon, "busy")
    stream = Stream(daemon.connect(), "busy")
    idle.query("BEGIN")
    stream.publisher.query("NOTIFY quiet, 'waiting'")
    for _ in range(100):
        stream.send(512 * KIB)
        stream.expect(healthy, stream.sent - 16)
    assert disk_bytes(*daemon.worker_pids()) == 0
    idle.query("COMMIT")
    assert [each.payload for each in idle.notifications] == ["waiting"]


@pytest.mark.parametrize("kind", ["plain", "tls", "positions"])
def test_many_stuck_listeners_cost_one_copy_for_each_worker(start_notifyd, tmp_path, kind):
    allow_many_descriptors()
    daemon = start_notifyd("--queue-bytes", "16MiB", config=tls_settings(tmp_path))
    connect = partial(connect_tls, daemon) if kind == "tls" else daemon.connect
    crowd = [connect(receive_buffer=16 * KIB) for _ in range(5000 if LONG else 100)]
    for each in crowd:
        each.query("LISTEN a" + ("; SET notifyd.positions = on" if kind == "positions" else ""))
    stream, pids = Stream(daemon.connect(), "a", 4 * KIB, 2 * MIB), daemon.worker_pids()
    stream.send(32 * MIB)
    wait_until(lambda: stat(daemon, "pinned_listeners") == len(crowd), "every socket to be full")

    on_disk, heap, in_kernel = disk_bytes(*pids), heap_bytes(*pids), sum(unsent_bytes(daemon))
    print(f"{len(crowd)} listeners: {on_disk // MIB} MiB on disk, {heap // MIB} MiB of heap, "
          f"{in_kernel // MIB} MiB in sockets")
    assert on_disk < 32 * MIB * len(pids)
    assert heap < 32 * MIB + len(crowd) * (2 if kind == "plain" else 200) * KIB
    assert in_kernel < len(crowd) * 384 * KIB
    for each in crowd[:2]:
        stream.expect(each)
    daemon.close_clients()
    wait_for_no_backlog(daemon)


def test_catching_up_reads_the_backlog_once_and_nothing_of_other_channels(start_notifyd):
    def bytes_read():
        with open(f"/proc/{pid}/io") as accounts:
            return int(accounts.readline().removeprefix("rchar:"))

    daemon = start_notifyd(*SMALL_QUEUE, workers=1)
    stuck, other = listener(daemon, "a"), stuck_listener(daemon, "b")
    stream, other_stream = Stream(daemon.connect(), "a"), Stream(daemon.connect(), "b")
    for _ in range(16):
        stream.send(MIB)
        other_stream.send(4 * MIB)
    [pid] = daemon.worker_pids()
    before = bytes_read()
    stream.expect(stuck)
    assert 4 * MIB < bytes_read() - before < 3 * 16 * MIB  # What a socket does not take is read again.
    other_stream.expect(other)


def test_a_listener_with_a_backlog_is_answered_without_waiting_for_it(start_notifyd):
    daemon = start_notifyd(*SMALL_QUEUE)
    behind, stream = stuck_listener(daemon, "a"), Stream(daemon.connect(), "a")
    stream.send(16 * MIB)
    assert behind.value("SELECT 1") == "1"
    assert len(behind.notifications) < stream.sent / 2
    stream.expect(behind)


@pytest.mark.parametrize("worker", [0, 1], ids=["on_one_worker", "on_two"])
def test_at_the_limit_the_listener_owed_the_most_is_closed(start_notifyd, worker):
    daemon = start_notifyd(*SMALL_QUEUE, "--max-backlog-bytes", "24MiB")
    most, less = stuck_listener(daemon, "a", worker=0), stuck_listener(daemon, "b", worker=worker)
    large, small = Stream(daemon.connect(), "a"), Stream(daemon.connect(), "b")
    large.send(22 * MIB)
    assert stat(daemon, "listeners_evicted") == 0
    small.send(14 * MIB)  # So it is the other one's traffic that passes the limit.
    error = closing_error(large, most)
    assert error.sqlstate == "53400" and "max_backlog_bytes" in error.message
    small.expect(less)
    assert stat(daemon, "listeners_evicted") == 1
    wait_for_no_backlog(daemon)


def test_closing_a_crowd_at_the_limit_costs_little_and_tells_each_why(start_notifyd):
    allow_many_descriptors()
    daemon = start_notifyd("--queue-bytes", "16MiB", "--max-backlog-bytes", "8MiB", workers=1)
    crowd = [listener(daemon, "a", receive_buffer=16 * KIB) for _ in range(5000 if LONG else 100)]
    stream = Stream(daemon.connect(), "a", 4 * KIB, 3 * MIB)
    stream.send(30 * MIB)
    assert stat(daemon, "listeners_evicted") == len(crowd)
    assert heap_bytes(*daemon.worker_pids()) < 32 * MIB + len(crowd) * 32 * KIB
    assert {closing_error(stream, each).sqlstate for each in crowd[::10]} == {"53400"}


@pytest.mark.parametrize("limit", ["max_backlog_bytes", "disk"])
def test_closing_a_crowd_does_not_go_over_the_backlog_once_for_each(start_notifyd, limit):
    def cpu_seconds_to_close(count):
        daemon = start_notifyd("--max-backlog-bytes", "1GiB" if limit == "disk" else "1MiB", workers=1)
        [pid], publisher = daemon.worker_pids(), daemon.connect()
        if limit == "disk":
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (MIB, MIB))
        crowd = [listener(daemon, "a") for _ in range(count)]
        for each in crowd:
            each.query("BEGIN")
        before = cpu_seconds(pid)
        while stat(daemon, "listeners_evicted") < count:  # Two channels in turn make the most runs.
            publisher.query("SELECT count(pg_notify('a', n::text)), count(pg_notify('b', n::text))"
                            " FROM generate_series(1, 20000) n")
        return cpu_seconds(pid) - before

    allow_many_descriptors()
    one, many = cpu_seconds_to_close(1), cpu_seconds_to_close(3000)
    print(f"{many / one:.1f} times the CPU")
    assert many < 4 * one


def test_a_failed_spill_closes_only_those_that_needed_it(start_notifyd):
    daemon = start_notifyd(*SMALL_QUEUE, workers=1)
    resource.prlimit(daemon.worker_pids()[0], resource.RLIMIT_FSIZE, (6 * MIB, 6 * MIB))
    stuck, healthy, stream = stuck_listener(daemon, "a"), listener(daemon, "a"), Stream(daemon.connect(), "a")
    for _ in range(32):
        stream.send(512 * KIB)
        stream.expect(healthy, stream.sent - 16)
    error = closing_error(stream, stuck)
    assert error.sqlstate == "53100" and "state_directory" in error.message
    wait_for_no_backlog(daemon)


def test_the_backlog_takes_at_most_half_of_a_small_disk(start_notifyd):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("needs user and mount namespaces")
    mount = 'mount -t tmpfs -o size=16m small "$NOTIFYD_STATE_DIRECTORY" && exec "$@"'
    daemon = start_notifyd(*SMALL_QUEUE, prefix=[*unshare, "sh", "-c", mount, "sh"])
    stuck, stream = stuck_listener(daemon, "a"), Stream(daemon.connect(), "a")
    for _ in range(20):
        stream.send(MIB)
        assert disk_bytes(*daemon.worker_pids()) < 8.5 * MIB
    error = closing_error(stream, stuck)
    assert error.sqlstate == "53400" and "half of the free disk" in error.message


def vanish(client):
    """From now on its socket drops every packet unanswered, as a machine that has lost power does."""
    so_attach_filter, bpf_return_zero = 26, ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))
    try:
        client.socket.setsockopt(socket.SOL_SOCKET, so_attach_filter,
                                 struct.pack("HP", 1, ctypes.addressof(bpf_return_zero)))
    except PermissionError:
        pytest.skip("this kernel lets only root filter a TCP socket")


def test_keepalive_finds_vanished_peers_and_spares_slow_ones(start_notifyd):
    daemon = start_notifyd("--keepalive-timeout", "3s")
    quiet, slow = listener(daemon, "quiet"), stuck_listener(daemon, "a")
    gone = [listener(daemon, "quiet"), listener(daemon, "b"), stuck_listener(daemon, "a")]
    stream = Stream(daemon.connect(), "a")
    stream.send(8 * MIB)
    stuck_at = time.monotonic()
    for each in gone:  # With nothing to send, with bytes unacknowledged, and with a full window.
        vanish(each)
    stream.publisher.query("NOTIFY b")

    def listening():
        return {each["pid"] for each in daemon.control("clients")["clients"]} - {stream.publisher.pid}

    wait_until(lambda: listening() <= {quiet.pid, slow.pid}, "the vanished to be closed")
    time.sleep(max(0, stuck_at + 6.5 - time.monotonic()))  # Twice the timeout with a full window.
    stream.expect(slow)
    assert quiet.value("SELECT 1") == "1"
