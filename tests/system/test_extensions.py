"""Resuming, prefixes and large sizes through real drivers, and the examples in docs/extensions.md."""

import asyncio
import contextlib
import re
import subprocess
import time
from urllib.parse import quote

import asyncpg
import pytest

from access_support import PASSWORD, clean_environment, connect_as, reload_with, user_table
from extension_drivers import driver_named
from support import DEADLINE_S, ROOT, postgres_program, wait_until

LISTEN = "SELECT notifyd_listen($1, $2)"
LISTEN_PREFIX = "SELECT notifyd_listen_prefix($1, $2)"
ODD = 'It\'s "Odd"; é'
LONG_NAMES = ["n" * 254 + end for end in "12"]
CHANNELS = ["a", "ab", "abc", "b", "c", ODD, *LONG_NAMES]
MEBIBYTE = 1 << 20
RING_BYTES = 8 * MEBIBYTE
FLAGS = ("--queue-bytes", RING_BYTES, "--max-channel-bytes", 255)


@pytest.fixture(scope="module")
def shared_daemon(start_module_notifyd):
    return start_module_notifyd(*FLAGS)


@pytest.fixture
def daemon(shared_daemon):
    yield shared_daemon
    shared_daemon.close_clients()


@pytest.fixture(scope="module", params=["psycopg3", "asyncpg", "node-postgres"])
def driver(request):
    with driver_named(request.param) as connect:
        yield connect


@pytest.fixture
def dial(driver):
    with contextlib.ExitStack() as stack:
        def dial(daemon, worker=None, database="app", positions=False):
            url = f"postgresql://app:{quote(PASSWORD)}@{daemon.host}:{daemon.port}/{database}"
            for _ in range(200):
                connection = driver(url, CHANNELS)
                [connection.pid] = connection.run("SELECT pg_backend_pid()")
                if worker in (None, daemon.worker_of(connection)):
                    stack.callback(connection.close)
                    connection.run(f"SET notifyd.positions = {positions}")
                    return connection
                connection.close()
            raise AssertionError(f"no connection reached worker {worker}")

        yield dial


def commit(publisher, *notifications):
    """Publishes (channel, payload) pairs in one transaction, and returns them."""
    publisher.query("BEGIN")
    for notification in notifications:
        publisher.query("SELECT pg_notify($1, $2)", *notification)
    publisher.query("COMMIT")
    return list(notifications)


def now(client):
    return client.value("SELECT notifyd_position()")


def overwrite_history(publisher):
    for _ in range(RING_BYTES // MEBIBYTE + 1):
        publisher.query(f"SELECT pg_notify('filler', repeat('x', {MEBIBYTE}))")


def split(heard):
    """The positions, and the notifications without them."""
    parts = [(channel, *payload.split(" ", 1)) for channel, payload in heard]
    return [position for _, position, _ in parts], [(channel, payload) for channel, _, payload in parts]


def test_each_call_takes_parameters_and_has_effect_at_commit(daemon, dial):
    listener, publisher = dial(daemon), daemon.connect()

    def heard_channels():
        commit(publisher, *((channel, "") for channel in (ODD, "a", "ab", "b")))
        return [channel for channel, _ in listener.heard()]

    listener.run("BEGIN")
    listener.run("SELECT notifyd_listen($1)", "b")
    listener.run("ROLLBACK")
    listener.run("BEGIN")
    listener.run("SELECT notifyd_listen($1), notifyd_listen_prefix($2)", ODD, "a")
    commit(publisher, ("a", "too early"))
    listener.run("COMMIT")
    assert heard_channels() == [ODD, "a", "ab"]
    assert listener.run("SELECT pg_listening_channels()") == [ODD]

    listener.run("SELECT notifyd_unlisten($1), notifyd_unlisten_prefix($2)", "a", "ab")  # Neither is held.
    assert heard_channels() == [ODD, "a", "ab"]
    listener.run("SELECT notifyd_unlisten_prefix($1)", "a")
    assert heard_channels() == [ODD]
    listener.run("SELECT notifyd_unlisten($1)", ODD)
    assert heard_channels() == []

    listener.run(LISTEN, "b", None)
    listener.run(LISTEN_PREFIX, "ab", None)
    assert heard_channels() == ["ab", "b"]
    listener.run("UNLISTEN *")
    assert heard_channels() == []
    assert [listener.refusal(LISTEN, name, None) for name in ("", None)] == ["22023"] * 2
    assert listener.refusal(LISTEN_PREFIX, None, None) == "22004"


def test_every_position_resumes_on_another_worker_with_channels_in_queue_order(daemon, dial):
    first, second = dial(daemon, 0, positions=True), dial(daemon, 1, positions=True)
    publisher = daemon.connect()
    first.run("SELECT notifyd_listen('a'), notifyd_listen('b')")
    sent = commit(publisher, ("a", "1"), ("a", "two words"), ("b", ""), ("a", "4"))
    commit(publisher, ("c", "for nobody"))
    sent += commit(publisher, ("b", "5"))
    heard = first.heard()
    positions, plain = split(heard)
    assert plain == sent

    for index, position in enumerate(positions):
        second.run("UNLISTEN *")
        second.run("SELECT notifyd_listen('b', $1), notifyd_listen('a', $1)", position)
        assert second.heard() == heard[index + 1:]
    live = commit(publisher, ("a", "live"))
    assert split(second.heard())[1] == live


def test_history_that_is_gone_is_refused_at_the_call_or_at_commit(daemon, dial):
    listener, publisher = dial(daemon), daemon.connect()
    position = now(publisher)
    listener.run("BEGIN")
    listener.run(LISTEN, "a", position)
    listener.run("SELECT notifyd_listen('b'), pg_notify('b', 'rolled back')")
    publisher.query("LISTEN b")
    overwrite_history(publisher)

    assert listener.refusal("COMMIT") == "NF001"
    assert listener.refusal(LISTEN, "a", position) == "NF001"
    assert listener.refusal(LISTEN_PREFIX, "a", position) == "NF001"
    assert listener.run("SELECT pg_listening_channels()") == []
    assert publisher.drain() == []


def test_a_position_from_before_a_restart_is_refused(start_notifyd, dial):
    daemon = start_notifyd(*FLAGS)
    position = now(daemon.connect())  # The start of the queue, which the next daemon has too.
    daemon.restart()
    assert dial(daemon).refusal(LISTEN, "a", position) == "NF001"


def test_going_back_on_a_channel_needs_an_unlisten(daemon, dial):
    listener, publisher = dial(daemon), daemon.connect()
    position = now(publisher)
    missed = commit(publisher, ("a", "missed"))
    listener.run("LISTEN a")
    assert listener.refusal(LISTEN, "a", position) == "55000"
    for _ in range(2):
        listener.run("SELECT notifyd_unlisten('a'), notifyd_listen('a', $1)", position)
        assert listener.heard() == missed
    listener.run(LISTEN, "a", position)
    assert listener.heard() == []


def test_a_forged_position_is_refused_or_gives_only_what_was_published(daemon, dial):
    listener, publisher = dial(daemon), daemon.connect()
    start = now(publisher)
    sent = commit(publisher, ("a", "A\x01\x01\x01\x0b1234a" * 4), ("a", "last"))
    end = now(publisher)
    epoch, first, last = start[:8], int(start[8:24], 16), int(end[8:24], 16)
    inside = [f"{epoch}{at:016x}{0:08x}" for at in range(first + 1, last)]
    malformed = ["", "now", start[:-1], start + "0", f" {start}", "-" + start[1:], f"{epoch}{'f' * 24}",
                 f"{epoch}{last + 1:016x}{0:08x}", f"{epoch}{first:016x}{'f' * 8}"]
    assert {listener.refusal(LISTEN, "a", position) for position in inside + malformed} == {"22023"}
    listener.run(LISTEN, "a", start)
    assert listener.heard() == sent


def test_a_resume_stays_in_its_database(daemon, dial):
    here, there = dial(daemon), dial(daemon, database="app2", positions=True)
    there.run("LISTEN a")
    [start] = there.run("SELECT notifyd_position()")
    commit(daemon.connect(database="app2"), ("a", "secret"), ("a", "another"))
    own = commit(daemon.connect(), ("a", "own"))

    assert here.refusal(LISTEN_PREFIX, "", split(there.heard())[0][0]) == "22023"
    here.run(LISTEN_PREFIX, "", start)
    assert here.heard() == own


def test_a_resume_obeys_the_permissions_of_the_moment(start_notifyd, dial):
    root = user_table("root")
    daemon = start_notifyd(*FLAGS, config=root + user_table("app", listen=["ab*", "b"]))
    listener, publisher = dial(daemon), connect_as(daemon, "root")
    position = now(publisher)
    commit(publisher, *((channel, "") for channel in ("a", "ab", "abc", "b")))
    assert listener.refusal(LISTEN, "a", position) == "42501"
    assert [listener.refusal(LISTEN_PREFIX, prefix, position) for prefix in ("", "a", "b")] == ["42501"] * 3
    listener.run(LISTEN_PREFIX, "abc", position)
    assert listener.heard() == [("abc", "")]

    listener.run("BEGIN")
    listener.run(LISTEN, "b", position)
    reload_with(daemon, root + user_table("app", listen=["abc*"]))
    assert listener.refusal("COMMIT") == "42501"
    assert listener.refusal(LISTEN, "ab", position) == "42501"
    assert listener.heard() == []


def test_a_quiet_listener_keeps_its_position_fresh(daemon, dial):
    listener, publisher = dial(daemon, 0), daemon.connect(worker=1)
    [stale] = listener.run("SELECT notifyd_position(), notifyd_listen('a')")
    overwrite_history(publisher)
    early = commit(publisher, ("a", "before the position"))
    [fresh] = listener.run("SELECT notifyd_position()")
    assert listener.notifications == early

    later = commit(publisher, ("a", "after it"))
    successor = dial(daemon, 1)
    assert successor.refusal(LISTEN, "a", stale) == "NF001"
    successor.run(LISTEN, "a", fresh)
    assert successor.heard() == later


def test_overlapping_subscriptions_deliver_once_in_history_and_live(daemon, dial):
    listener, publisher = dial(daemon), daemon.connect()
    everywhere = [(channel, "") for channel in ("abc", "b", "a", "ab")]
    position = now(publisher)
    commit(publisher, *everywhere)
    listener.run("SELECT notifyd_listen('ab', $1), notifyd_listen_prefix('ab', $1), "
                 "notifyd_listen_prefix('a', $1)", position)
    commit(publisher, *everywhere)
    assert [channel for channel, _ in listener.heard()] == ["abc", "a", "ab"] * 2

    listener.run(LISTEN_PREFIX, "", position)
    assert listener.heard() == [("b", "")] * 2
    listener.run("SELECT notifyd_unlisten_prefix(''), notifyd_unlisten_prefix('a')")
    commit(publisher, *everywhere)
    assert [channel for channel, _ in listener.heard()] == ["abc", "ab"]


def test_mebibyte_payloads_come_through_a_resume_and_a_spill(daemon, dial):
    listener, publisher = dial(daemon, positions=True), daemon.connect()
    sent = [("ab"[number % 2], f"{number:02}é" * (MEBIBYTE // 4)) for number in range(12)]
    position = now(publisher)
    for notification in sent[:3]:
        commit(publisher, notification)
    listener.run("BEGIN")
    listener.run("SELECT notifyd_listen('a', $1), notifyd_listen_prefix('b', $1)", position)
    listener.run("COMMIT AND CHAIN")  # It is subscribed, and in a transaction gets nothing.
    for notification in sent[3:]:
        commit(publisher, notification)
    wait_until(lambda: daemon.control("queue")["spilled_bytes"] > 3 * MEBIBYTE, "the history to be spilled")
    listener.run("COMMIT")
    positions, plain = split(listener.heard())
    intact = plain == sent  # Apart from the assertion, which would print them.
    assert intact

    again = dial(daemon)
    assert again.refusal(LISTEN_PREFIX, "", positions[0]) == "NF001"  # The spill file is not history.
    again.run(LISTEN_PREFIX, "", positions[-3])
    intact = again.heard() == sent[-2:]
    assert intact


def test_names_of_255_bytes_stay_apart(daemon, dial):
    listener, publisher = dial(daemon), daemon.connect()
    position = now(publisher)
    publisher.query(f"NOTIFY {LONG_NAMES[0]}, 'one'; NOTIFY {LONG_NAMES[1]}, 'two'")
    listener.run(LISTEN, LONG_NAMES[1], position)
    assert listener.heard() == [(LONG_NAMES[1], "two")]
    listener.run(LISTEN_PREFIX, LONG_NAMES[0], position)
    assert listener.heard() == [(LONG_NAMES[0], "one")]
    assert [listener.refusal(call, "n" * 256, None) for call in (LISTEN, LISTEN_PREFIX)] == ["22023"] * 2


@pytest.mark.parametrize("driver", ["psycopg3"], indirect=True)  # The others speak only UTF-8.
def test_positions_mean_the_same_in_another_encoding(daemon, dial):
    latin, plain = dial(daemon, positions=True), dial(daemon, positions=True)
    publisher = daemon.connect()
    latin.run("SET client_encoding = 'LATIN1'")
    latin.run(LISTEN_PREFIX, ODD, None)
    sent = commit(publisher, (ODD, "déjà"), (ODD, "à côté"), (ODD, "été"))
    heard = latin.heard()
    assert split(heard)[1] == sent
    plain.run(LISTEN, ODD, split(heard)[0][0])
    assert plain.heard() == heard[1:]


def test_a_worker_whose_prefixes_do_not_match_stays_asleep(start_notifyd):
    daemon = start_notifyd(*FLAGS)
    listener, publisher = daemon.connect(worker=0), daemon.connect(worker=1)
    listener.query("SELECT notifyd_listen_prefix('order:' || n || ':') FROM generate_series(1, 10) n")

    def signals_for(channel):
        daemon.control("reset-stats")
        for _ in range(100):
            publisher.query("SELECT pg_notify($1, '')", channel)
        return daemon.control("stats")

    def sleeps_through_a_round():
        counters = signals_for("order:11:paid")
        assert counters["signaled_needed"] == 0
        return (counters["avoided_wakeups"], counters["doorbells_rung"]) == (200, 0)  # 100 for each worker.

    wait_until(sleeps_through_a_round, "a round in which no timer of its own wakes the worker")
    assert signals_for("order:1:paid")["signaled_needed"] > 0
    assert {one.channel for one in listener.wait(100)} == {"order:1:paid"}


def test_queue_shows_the_history_held(start_notifyd):
    daemon = start_notifyd(*FLAGS)
    publisher = daemon.connect()

    def history():
        report = daemon.control("queue")
        return report["history_bytes"], report["history_seconds"]

    assert history() == (0, 0)
    commit(publisher, ("a", "x" * 1000))
    assert 1000 < history()[0] < 1100
    wait_until(lambda: history()[1] > 0.3, "the history to age")
    began = time.monotonic()
    overwrite_history(publisher)
    held_bytes, seconds = history()
    assert held_bytes == RING_BYTES
    assert seconds < time.monotonic() - began + 0.1


def examples(language):
    found = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs/extensions.md").read_text(), re.M | re.S)
    assert found
    return found


@pytest.mark.parametrize("script", examples("sql"), ids=lambda script: script.split("\n")[0][:30])
def test_the_manuals_sql_prints_what_it_says(daemon, script):
    done = subprocess.run([postgres_program("psql"), "-X", "-v", "ON_ERROR_STOP=1", daemon.url], input=script,
                          env=clean_environment(), capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 0, done.stderr
    output = re.sub(r"\b[0-9a-f]{32}\b", "<position>", done.stdout)
    printed = re.findall(r'notification "(.*)" with payload "(.*)" received', output)
    assert printed and printed == re.findall(r"-- (\S+) gets '(.*)'", script)


def test_the_manuals_asyncpg_example_resumes(daemon):
    publisher, names = daemon.connect(), {}
    exec(examples("python")[0], names)
    position = now(publisher)
    commit(publisher, ("orders", "missed"))

    async def first_payload():
        connection, payloads = await asyncpg.connect(daemon.url), asyncio.Queue()
        await names["resume"](connection, position, lambda *fields: payloads.put_nowait(fields[-1]))
        payload = await asyncio.wait_for(payloads.get(), DEADLINE_S)
        await connection.close()
        return payload

    assert asyncio.run(first_payload()).split(" ")[1] == "missed"
