"""Workers die or stop at the worst moments, and the history checker judges what the clients saw."""

import contextlib
import os
import random
import re
import resource
import select
import signal
import time
from functools import partial

import pytest

from crash.load import Load
from crash.probes import KIB, Stream, freeze, is_stopped, listener
from support import LONG, ROOT, wait_until, wire

WORKERS = 3
# No timer may wake a worker, or it would hide a lost signal.
NO_TIMERS = ("--worker-timeout", "1h", "--keepalive-timeout", "1h")

APPEND_POINTS = ["append-locked", "append-copied", "append-published", "append-advanced", "append-unlocked",
                 "signal-before-doorbell", "append-before-acknowledging"]
READ_POINTS = ["read-claimed", "read-pinned"]
SPILL_POINTS = ["spill-before-write", "spill-written", "spill-before-unpin"]
FULL_RING_POINTS = ["append-waiting", "read-before-room"]


@pytest.fixture
def start(start_notifyd, tmp_path):
    return partial(start_notifyd, workers=WORKERS, env={"CRASH_POINTS": str(tmp_path)}, expect_crashes=True)


@pytest.fixture
def arm(tmp_path):
    """Arms a crash point, and returns a function that says whether a process has reached it."""
    def arm(point, action="kill"):
        path = tmp_path / f"{point}.{action}"
        path.touch()
        return lambda: not path.exists()

    return arm


def on(daemon, worker, **options):
    return partial(daemon.connect, worker=worker, **options)


def replaced(daemon, pids):
    """Waits for one of these workers to have a successor, and returns its index."""
    def changed():
        return [index for index, pid in enumerate(daemon.worker_pids()) if pid not in (pids[index], None)]

    [index] = wait_until(changed, "a successor")
    return index


@contextlib.contextmanager
def no_successors(daemon):
    """Stops the supervisor from starting workers. A successor's arrival would make up for a poor clean-up."""
    limits = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, limits)


def survive(daemon, load, pids, reached):
    """One worker dies. Its listeners are closed, and nobody else notices."""
    load.wait(reached, "the crash point")
    victim = replaced(daemon, pids)
    load.advance(20)
    load.check()
    assert [each.connections for index, each in enumerate(load.listeners) if index % WORKERS != victim] \
        == [1] * (len(load.listeners) // WORKERS * (WORKERS - 1))
    assert daemon.control("stats")["restarts"] == 1


def test_every_crash_point_is_tested():
    sources = [path for folder in ("libcore", "daemon/broker") for path in (ROOT / folder).rglob("*.?pp")]
    named = {name for path in sources for name in re.findall(r'crash_point\("(.*?)"', path.read_text())}
    assert named == {*APPEND_POINTS, *READ_POINTS, *SPILL_POINTS, *FULL_RING_POINTS}


@pytest.mark.parametrize("point", APPEND_POINTS + READ_POINTS)
def test_a_kill_while_appending_or_reading(start, arm, point):
    daemon = start(*NO_TIMERS)
    with Load() as load:
        for channels, resume in [("ab", False), ("bc", True)]:
            for worker in range(WORKERS):
                load.listen(on(daemon, worker), channels, resume=resume)
        for worker in range(WORKERS):
            load.publish(on(daemon, worker), "abcd")
        load.advance(20)
        survive(daemon, load, daemon.worker_pids(), arm(point))


@pytest.mark.parametrize("point", SPILL_POINTS)
def test_a_kill_while_spilling(start, arm, point):
    daemon = start("--queue-bytes", "2MiB", *NO_TIMERS)
    with Load() as load:
        for worker in range(WORKERS):
            load.listen(on(daemon, worker, receive_buffer=4 * KIB), "ab").running.clear()
        for worker in range(WORKERS):
            load.publish(on(daemon, worker), "abc", padding_bytes=(0, 20_000))
        load.wait(lambda: daemon.control("stats")["spilled_bytes"], "a spill")
        survive(daemon, load, daemon.worker_pids(), arm(point))


@pytest.mark.parametrize("point", FULL_RING_POINTS)
def test_a_kill_while_the_ring_is_full(start, arm, point):
    daemon = start("--queue-bytes", "2MiB", *NO_TIMERS)
    pids = daemon.worker_pids()
    with Load() as load:
        for worker in range(WORKERS):
            load.listen(on(daemon, worker), "ab")
        for worker in (0, 1):
            load.publish(on(daemon, worker), "ab", padding_bytes=(0, 20_000))
        load.advance()
        freeze(pids[2])
        # The readers that run may offer room too, so that point is armed once they have gone quiet.
        reached = arm(point) if point == "append-waiting" else None
        load.wait(reached or (lambda: daemon.control("stats")["room_waits"] >= 2), "the ring to fill")
        reached = reached or arm(point)
        os.kill(pids[2], signal.SIGCONT)
        survive(daemon, load, pids, reached)


@pytest.mark.parametrize("point", APPEND_POINTS)
def test_a_killed_writers_commit_is_whole_or_absent_and_needs_no_further_traffic(start, arm, point):
    daemon = start(*NO_TIMERS)
    listening, publisher = listener(daemon, "a", "b", worker=1), daemon.connect(worker=0)
    pids = daemon.worker_pids()
    wait_until(lambda: listening.drain() == [] and is_asleep(pids[1]), "the listener's worker to sleep")
    arm(point, "stop")
    publisher.send(wire.query("NOTIFY a, '1'; NOTIFY b, '2'"))
    wait_until(lambda: is_stopped(pids[0]), "the crash point")
    with no_successors(daemon):
        os.kill(pids[0], signal.SIGKILL)
        with pytest.raises(ConnectionError):
            publisher.receive()  # Not acknowledged.
        if point not in ("append-locked", "append-copied"):
            assert [each.payload for each in listening.wait(2)] == ["1", "2"]
    daemon.connect(worker=2).query("NOTIFY a, 'next'")
    assert listening.wait(1)[0].payload == "next"


def is_asleep(pid):
    time.sleep(0.01)  # Longer than a worker polls.
    with open(f"/proc/{pid}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] == "S"


def test_a_round_trip_brings_what_was_acknowledged_even_if_no_signal_has_come(start, arm):
    daemon = start(*NO_TIMERS)
    listening, silencer = listener(daemon, "a", worker=1), daemon.connect(worker=0)
    publisher, pids = daemon.connect(worker=2), daemon.worker_pids()
    wait_until(lambda: is_asleep(pids[1]), "the listener's worker to sleep")
    arm("signal-before-doorbell", "stop")  # Later writers will think that the doorbell has been rung.
    silencer.send(wire.query("NOTIFY a, '1'"))
    wait_until(lambda: is_stopped(pids[0]), "the crash point")
    publisher.query("NOTIFY a, '2'")
    listening.query("SELECT 1")
    assert [each.payload for each in listening.notifications] == ["1", "2"]
    os.kill(pids[0], signal.SIGCONT)


def test_a_worker_stopped_with_the_lock_is_killed_and_those_waiting_for_it_are_not(start, arm):
    daemon = start("--worker-timeout", "3s")
    with Load() as load:
        for worker in range(WORKERS):
            load.listen(on(daemon, worker), "ab")
            load.publish(on(daemon, worker), "ab")
        load.advance(20)
        survive(daemon, load, daemon.worker_pids(), arm("append-copied", "stop"))
    assert "worker_timeout" in daemon.log()


@pytest.mark.parametrize("release", [signal.SIGCONT, signal.SIGKILL], ids=["reads_on", "dies"])
def test_a_commit_that_waits_for_room_is_acknowledged_only_once_the_laggard(start, release):
    daemon = start("--queue-bytes", "2MiB", *NO_TIMERS)
    healthy, bystander = listener(daemon, "a", worker=0), daemon.connect(worker=0)
    lagging, pids = listener(daemon, "a", worker=1), daemon.worker_pids()
    stream, waiting = Stream(daemon.connect(worker=0), "a"), daemon.connect(worker=0)
    wait_until(lambda: is_asleep(pids[1]), "the laggard to sleep")
    freeze(pids[1])
    stream.send(daemon.control("queue")["size_bytes"] - 256 * KIB)
    stream.expect(healthy)
    waiting.send(wire.query(f"NOTIFY b, '{'x' * 400_000}'"))
    wait_until(lambda: daemon.control("stats")["room_waits"], "the ring to fill")
    assert [bystander.value("SELECT 1") for _ in range(2)] == ["1", "1"]
    assert select.select([waiting.socket], [], [], 0)[0] == []

    with no_successors(daemon):
        os.kill(pids[1], release)
        assert waiting.read_until().tags == ["NOTIFY"]
    if release == signal.SIGCONT:
        stream.expect(lagging)


@pytest.mark.timeout(1800)
def test_random_kills_under_load_cost_resuming_listeners_nothing(start):
    daemon = start(*NO_TIMERS)
    chance, kills = random.Random(4), 1000 if LONG else 60
    with Load() as load:
        for channels in ("ab", "bc", "abc"):
            load.listen(daemon.connect, channels)
        resuming = [load.listen(daemon.connect, channels, resume=True) for channels in ("a", "ac", "abc")]
        for _ in range(4):
            load.publish(daemon.connect, "abcd")
        for _ in range(kills):
            load.advance()
            time.sleep(chance.random() / 100)
            daemon.kill_worker(chance.randrange(WORKERS))
        load.advance(5)
        print(load.check(), "resumed", sum(each.connections - 1 for each in resuming), "times")
    assert [len(each.histories) for each in resuming] == [1, 1, 1]
    assert sum(each.connections for each in resuming) > kills / 4
    assert daemon.control("stats")["restarts"] == kills
