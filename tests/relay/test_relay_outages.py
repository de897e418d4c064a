"""When the relay fails, no listener and no resume misses anything in silence."""

import contextlib
import os
import signal

import pytest

from crash.load import Load
from relay.relayed import Relayed, both_modes, heard, refusal, relay_config
from support import LONG, free_port, wait_until, wire


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def assert_told_of_outage(listener):
    error = listener.wait_closed()
    assert (error.severity, error.sqlstate) == ("FATAL", "NF001") and "relay" in error.message


def kill_backend(relayed):
    relayed.upstream.query(f"SELECT pg_terminate_backend({relayed.backend_pid()})")


def kill_helper(relayed):
    relayed.daemon.expect_crashes = True
    os.kill(relayed.helper["pid"], signal.SIGKILL)


def restart_postgres(relayed):
    relayed.postgres.restart()
    relayed.upstream = relayed.connect_upstream()


@both_modes
@pytest.mark.parametrize("fault", [kill_backend, kill_helper, restart_postgres])
def test_an_outage_closes_those_who_depend_on_it_and_then_heals(relay, mode, fault):
    relayed = relay(mode, **({"channels": ["a*"]} if mode == "wal" else {}))
    listeners = [relayed.listener("a", worker=worker) for worker in (0, 1)]
    spared = relayed.daemon.connect(database="app" if mode == "wal" else "other")
    spared.query("LISTEN local")
    position = listeners[0].value("SELECT notifyd_position()")
    fault(relayed)
    for listener in listeners:
        assert_told_of_outage(listener)
    again = relayed.listener("a")
    relayed.notify("a", "healed")
    assert heard(again) == [("a", "healed")]
    assert refusal(relayed.daemon.connect(), "SELECT notifyd_listen('a', $1)", position).sqlstate == "NF001"
    spared.query("NOTIFY local")
    assert heard(spared) == [("local", "")]


@both_modes
def test_a_silent_upstream_is_noticed(relay, mode):
    silent = relay(mode, timeout="2s")
    lost = silent.listener("a")
    with frozen(silent.backend_pid()):
        assert_told_of_outage(lost)
    assert "has not answered" in silent.daemon.log()


@both_modes
def test_an_idle_upstream_is_kept(relay, mode):
    # Not beside a frozen backend, which may hold a lock that this one needs.
    idle = relay(mode, timeout="6s")
    kept, pid = idle.listener("a"), idle.backend_pid()
    outlived = f"SELECT now() - backend_start > '9s' FROM pg_stat_activity WHERE pid = {pid}"
    wait_until(lambda: idle.upstream.value(outlived) == "t", "the connection to outlive its timeout")
    idle.notify("a")
    assert heard(kept) == [("a", "")]


def test_while_it_is_down_listen_waits_and_all_else_works(start_notifyd):
    upstream = f"postgresql://app:hush@127.0.0.1:{free_port()}/app"
    daemon = start_notifyd(config=relay_config(upstream, channels=["a"]))
    waiter, cancelled, quitter, other = (daemon.connect(worker=0) for _ in range(4))
    for client in waiter, cancelled, quitter:
        client.send(wire.query("LISTEN a; NOTIFY local, 'undone'"))
    quitter.close()
    other.query("LISTEN local; NOTIFY local, 'works'")
    wait_until(lambda: [each["state"] for each in daemon.control("clients")["clients"]].count("active") >= 2)
    daemon.connect(start=False).send(wire.cancel(cancelled.pid, cancelled.secret))
    assert cancelled.read_until().error.sqlstate == "57014"
    error = waiter.read_until().error
    assert (error.severity, error.sqlstate) == ("ERROR", "08006") and "relay" in error.message
    assert waiter.value("SELECT 1") == "1"
    assert [each.payload for each in other.drain()] == ["works"]
    status = daemon.control("status")
    detail = status["helpers"][0]["detail"]
    assert (status["state"], detail["state"]) == ("degraded", "down") and "refused" in detail["error"]
    assert "hush" not in str(status) + daemon.log()


@both_modes
def test_a_waiting_listen_succeeds_once_it_is_back_but_no_resume_from_meanwhile(relay, mode):
    relayed = relay(mode, channels=["a"]).wait_relaying()
    admin, client = relayed.postgres.connect(), relayed.daemon.connect()
    admin.query(f"ALTER DATABASE {relayed.database} ALLOW_CONNECTIONS false")
    kill_backend(relayed)
    relayed.wait_for(lambda detail: detail["state"] == "down", "the outage")
    position = client.value("SELECT notifyd_position()")
    relayed.notify("a", "lost")
    client.send(wire.query("LISTEN a"))
    admin.query(f"ALTER DATABASE {relayed.database} ALLOW_CONNECTIONS true")
    client.read_until().check()
    relayed.notify("a", "heard")
    assert heard(client) == [("a", "heard")]
    assert refusal(relayed.daemon.connect(), "SELECT notifyd_listen('a', $1)", position).sqlstate == "NF001"


@both_modes
def test_a_full_ring_delays_the_relay_and_loses_nothing(relay, mode):
    relayed = relay(mode, "--queue-bytes", "2MB", "--worker-timeout", "60s")
    listener = relayed.listener("a", worker=0)
    with frozen(relayed.daemon.worker_pids()[0]):
        relayed.upstream.query(
            f"SELECT {relayed.function}('a', rpad(n::text, 1000)) FROM generate_series(1, 5000) n")
        wait_until(lambda: relayed.daemon.control("stats")["room_waits"], "the ring to fill")
    assert [int(each.payload) for each in listener.wait(5000)] == list(range(1, 5001))


def test_wal_mode_says_what_to_run(start_notifyd, start_postgres):
    postgres = start_postgres()
    postgres.connect().query("CREATE ROLE plain LOGIN")
    relayed = Relayed(start_notifyd, postgres, "wal", prepared=False, user="plain")

    def follow(advice):
        relayed.wait_for(lambda detail: advice in (detail["error"] or ""), advice)
        assert advice in relayed.daemon.log()
        relayed.upstream.query(advice)

    follow('ALTER ROLE "plain" REPLICATION;')
    follow("ALTER SYSTEM SET wal_level = logical;")
    relayed.upstream.query("ALTER SYSTEM SET synchronous_standby_names = '*'")
    relayed.upstream.query("ALTER SYSTEM SET synchronous_commit = local")
    restart_postgres(relayed)
    follow("CREATE PUBLICATION notifyd;")
    relayed.wait_for(lambda detail: "synchronous standby" in detail["error"], "the refusal to be a standby")
    relayed.upstream.query("ALTER SYSTEM RESET synchronous_standby_names")
    relayed.upstream.query("SELECT pg_reload_conf()")
    relayed.wait_relaying()


@pytest.mark.parametrize("settings", [{}, {"channels": ["a", "b", "c"]}], ids=["on_demand", "listed"])
def test_histories_have_no_hole_through_faults(relay, settings):
    relayed = relay("listen", **settings).wait_relaying()
    faults = [kill_backend, kill_helper, lambda relayed: relayed.daemon.kill_worker(0)]
    with Load() as load:
        listeners = [load.listen(relayed.daemon.connect, channels, resume=resume, tolerated=("NF001",))
                     for channels in (["a"], ["a", "b"], ["b", "c"]) for resume in (False, True)]
        for _ in range(2):
            load.publish(relayed.connect_upstream, ["a", "b", "c"])
        for number in range(60 if LONG else 6):
            load.advance(20)
            listeners[number % len(listeners)].hang_up.set()
            load.advance(5)
            faults[number % len(faults)](relayed.wait_relaying())
            load.advance(5)
            load.wait(lambda: all(each.subscribed for each in listeners), "everyone to listen again")
        load.advance(20)
        assert load.check()["histories"] > len(listeners)
