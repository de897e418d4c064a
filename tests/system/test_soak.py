"""Everything at once, under the history checker, for long enough that a leak would show."""

import random
import time
from functools import partial

import pytest

from crash.load import Load
from crash.probes import KIB, MIB, connect_tls, descriptors, disk_bytes, heap_bytes, tls_settings
from support import LONG, wait_until, wire

SECONDS, ROUND_SECONDS = (1200, 15) if LONG else (10, 2)
WORKERS = 3
SURVIVOR = 0  # Never killed, so its leaks add up.
LAST_WORDS = [wire.TERMINATE, wire.query("SELECT 1")[:7], wire.query("BEGIN; NOTIFY a, 'never committed'"),
              wire.query("SELECT * FROM generate_series(1, 1000000)")]


def churn(daemon, chance):
    """A client that leaves in the middle of something."""
    with (connect_tls(daemon) if chance.random() < 0.3 else daemon.connect()) as client:
        client.query(f"LISTEN a; LISTEN c{chance.getrandbits(32)}; PREPARE p AS SELECT 1")
        client.send(chance.choice(LAST_WORDS))


def run_round(daemon, chance):
    narrow = partial(daemon.connect, worker=SURVIVOR, receive_buffer=4 * KIB)
    tls = partial(connect_tls, daemon)
    with Load(chance.random()) as load:
        load.listen(daemon.connect, "ab")
        load.listen(tls, "bc")
        resuming = [load.listen(connect, "abc", resume=True) for connect in (daemon.connect, tls)]
        stuck = [load.listen(narrow, ["a", "bulk"]), load.listen(narrow, ["c", "bulk"], resume=True),
                 load.listen(partial(tls, receive_buffer=4 * KIB), ["b", "bulk"])]
        for connect in (daemon.connect, daemon.connect, tls):
            load.publish(connect, "abcd", pause_s=0.01)
        bulk = load.publish(daemon.connect, ["bulk"], padding_bytes=(0, 100_000), pause_s=0.01)
        for each in stuck:
            each.running.clear()
        spilled_before = daemon.control("stats")["bytes_spilled"]
        load.wait(lambda: daemon.control("stats")["bytes_spilled"] > spilled_before, "a spill")
        bulk.pause_s = 0.2

        end = time.monotonic() + ROUND_SECONDS
        while time.monotonic() < end:
            daemon.kill_worker(chance.randrange(1, WORKERS))
            for _ in range(5):
                churn(daemon, chance)
                chance.choice(resuming).hang_up.set()
                time.sleep(ROUND_SECONDS / 50)
        counts = load.check()
    assert [len(each.histories) for each in stuck[:2] + resuming] == [1] * 4
    return counts


def at_rest(daemon):
    """Once every client has gone: (heap bytes, descriptors) of the processes that live throughout."""
    gauges = ("connections", "listeners", "spilled_bytes")
    wait_until(lambda: not any(map(daemon.control("stats").get, gauges)), "every session to end")
    workers = daemon.worker_pids()
    wait_until(lambda: disk_bytes(*workers) == 0, "the spill files to be empty")
    return heap_bytes(daemon.pid, workers[SURVIVOR]), len(descriptors(daemon.pid, workers[SURVIVOR]))


@pytest.mark.timeout(SECONDS + 300)
def test_a_mixed_load_loses_and_leaks_nothing(start_notifyd, tmp_path):
    daemon = start_notifyd("--queue-bytes", "8MiB", workers=WORKERS, config=tls_settings(tmp_path))
    chance, end = random.Random(10), time.monotonic() + SECONDS
    print(run_round(daemon, chance))
    first_heap, first_descriptors = at_rest(daemon)
    while True:
        counts = run_round(daemon, chance)
        wait_until(lambda: at_rest(daemon)[1] <= first_descriptors, "descriptors to be given back")
        heap, open_descriptors = at_rest(daemon)
        print(counts, f"heap {heap // KIB} KiB (first {first_heap // KIB}), {open_descriptors} descriptors")
        assert heap < first_heap + 8 * MIB
        if time.monotonic() > end:
            break
    print(daemon.control("stats"))
