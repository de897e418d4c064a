"""What the relay delivers, from a real PostgreSQL."""

import subprocess
import urllib.request

import pytest

from support import free_port, program, wait_until, wire
from relay.relayed import both_modes, heard, refusal, relay_config


@both_modes
def test_a_trigger_reaches_every_worker_and_a_rollback_none(relay, mode):
    relayed = relay(mode)
    listeners = [relayed.listener("orders", worker=worker) for worker in (0, 1)]
    relayed.upstream.query(f"""
        CREATE TABLE orders (id int);
        CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN PERFORM {relayed.function}(''orders'', NEW.id::text); RETURN NULL; END';
        CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce()""")
    slow = relayed.connect_upstream()
    slow.query("BEGIN; INSERT INTO orders VALUES (1)")
    slow.query("SAVEPOINT s; INSERT INTO orders VALUES (2); ROLLBACK TO s")
    relayed.upstream.query("BEGIN; INSERT INTO orders VALUES (3); ROLLBACK")
    relayed.upstream.query("INSERT INTO orders VALUES (4), (5)")
    slow.query("COMMIT")
    senders = [relayed.upstream.pid] * 2 + [slow.pid] if mode == "listen" else [0] * 3
    for listener in listeners:
        assert listener.wait(3) == [(pid, "orders", id) for pid, id in zip(senders, "451")]
        assert listener.drain() == []


def test_it_is_one_way_and_only_for_its_database(relay):
    relayed = relay("listen")
    here, elsewhere = relayed.listener("a"), relayed.daemon.connect(database="other")
    elsewhere.query("LISTEN a; SELECT notifyd_listen_prefix('')")
    relayed.upstream.query("LISTEN a")
    here.query("NOTIFY a, 'local'")
    relayed.notify("a", "upstream")
    assert heard(here, 2) == [("a", "local"), ("a", "upstream")]
    assert [each.payload for each in relayed.upstream.drain()] == ["upstream"]
    assert elsewhere.drain() == []


def test_an_acknowledged_listen_is_in_effect_upstream(relay):
    relayed = relay("listen")
    listener = relayed.daemon.connect()
    for round in map(str, range(100)):
        listener.query("LISTEN a")
        relayed.notify("a", round)
        assert heard(listener) == [("a", round)]
        listener.query("UNLISTEN a")


def test_upstream_listens_on_exactly_the_channels_in_use(relay):
    relayed = relay("listen", url_options="&options=-clog_statement%3Dall")

    def commands(verb, channel):
        return relayed.postgres.log().count(f';{verb} "{channel}";')

    crowd = [relayed.daemon.connect() for _ in range(200)]
    for number, client in enumerate(crowd):
        client.send(wire.query(f"LISTEN shared; LISTEN own{number}"))
    for client in crowd:
        client.read_until().check()
    last = relayed.listener("shared", "doomed", worker=0)
    assert commands("LISTEN", "shared") == 1
    for client in crowd:
        client.close()
    relayed.wait_for(lambda detail: detail["channels"] == 2, "the crowd's channels to go")
    assert commands("UNLISTEN", "shared") == 0
    last.query("UNLISTEN shared")
    wait_until(lambda: commands("UNLISTEN", "shared") == 1, "the last listener's UNLISTEN")
    relayed.daemon.kill_worker(0)
    wait_until(lambda: commands("UNLISTEN", "doomed") == 1, "the dead worker's channel to go")


@both_modes
def test_names_and_payloads_stay_text(relay, mode):
    names = ['a"; UNLISTEN *; --', "Mixed Case", "back\\slash'", "日本語", "x" * 63, "star*", "notifyd:a"]
    relayed = relay(mode)
    listener = relayed.listener(*names)
    for name in names:
        relayed.notify(name, name + "\n🙂")
    assert heard(listener, len(names)) == [(name, name + "\n🙂") for name in names]


def test_what_listen_mode_cannot_serve_is_refused_and_harms_nobody(relay):
    relayed = relay("listen", "--max-channel-bytes", 100, encoding="LATIN1")
    listener = relayed.listener("kept")
    for sql, cause in [("SELECT notifyd_listen_prefix('a')", "prefix"), (f"LISTEN {'x' * 64}", "63 bytes"),
                       ("LISTEN 日本語", "LATIN1")]:
        error = refusal(listener, f"LISTEN undone; {sql}")
        assert error.sqlstate == "0A000" and cause in error.message
    relayed.notify("kept")
    assert heard(listener) == [("kept", "")]
    assert listener.query("SELECT pg_listening_channels()").rows == [["kept"]]
    relayed.wait_for(lambda detail: detail["channels"] == 1, "the refused channels to go")


@both_modes
def test_listed_channels_are_held_so_that_resume_covers_them(relay, mode):
    relayed = relay(mode, channels=["jobs.a", "jobs.b"]).wait_relaying()
    client = relayed.daemon.connect()
    position = client.value("SELECT notifyd_position()")
    for channel in ("jobs.a", "jobs.unlisted", "jobs.b"):
        relayed.notify(channel)
    relayed.wait_for(lambda detail: detail["notifications_total"] == 2, "both to be relayed")
    client.query("SELECT notifyd_listen_prefix('jobs.', $1)", position)
    assert heard(client, 2) == [("jobs.a", ""), ("jobs.b", "")]


def test_a_resume_needs_the_channel_to_have_been_relayed_throughout(relay):
    relayed = relay("listen")
    keeper, client = relayed.listener("kept", "gone"), relayed.daemon.connect()
    position = client.value("SELECT notifyd_position()")
    keeper.query("UNLISTEN gone")
    relayed.wait_for(lambda detail: detail["channels"] == 1, "the UNLISTEN")
    relayed.notify("gone", "unheard")  # The queue is idle, so its head is still at the position.
    assert refusal(client, "SELECT notifyd_listen('gone', $1)", position).sqlstate == "NF001"
    relayed.notify("kept", "missed")
    assert heard(keeper) == [("kept", "missed")]
    client.query("SELECT notifyd_listen('kept', $1)", position)
    assert heard(client) == [("kept", "missed")]


@both_modes
@pytest.mark.parametrize("encoding, text", [("LATIN1", "café"), ("EUC_JP", "日本語")])
def test_other_encodings_arrive_as_utf8(relay, mode, encoding, text):
    relayed = relay(mode, encoding=encoding)
    listener = relayed.listener(text)
    relayed.notify(text, text)
    assert heard(listener) == [(text, text)]


@both_modes
@pytest.mark.parametrize("payload, cause", [("repeat('x', 101)", "max_payload_bytes"), (r"E'\xff'", "UTF8")])
def test_an_undeliverable_message_is_a_gap_for_its_channel_only(relay, mode, payload, cause):
    relayed = relay(mode, "--max-payload-bytes", 100, encoding="SQL_ASCII")
    victim, bystander = relayed.listener("a"), relayed.listener("b")
    position = victim.value("SELECT notifyd_position()")
    calls = [("a", "'before'"), ("a", payload), ("a", "'after'"), ("b", "'é'")]
    relayed.upstream.query(";".join(f"SELECT {relayed.function}('{name}', {value})" for name, value in calls))
    error = victim.wait_closed()
    assert (error.severity, error.sqlstate) == ("FATAL", "NF001") and cause in error.message
    assert heard(victim, len(victim.notifications)) == [("a", "before")]
    assert heard(bystander) == [("b", "é")]
    assert refusal(bystander, "SELECT notifyd_listen('a', $1)", position).sqlstate == "NF001"
    assert relayed.helper["detail"]["undeliverable_total"] == 1


@both_modes
def test_a_commit_is_one_append_if_it_fits_and_loses_nothing_if_not(relay, mode):
    relayed = relay(mode, "--queue-bytes", "4MB")
    listener = relayed.listener("a")
    for count, fits in (900, True), (6000, False):
        before = relayed.daemon.control("stats")["appends"]
        relayed.upstream.query(
            f"SELECT {relayed.function}('a', rpad(n::text, 1000)) FROM generate_series(1, {count}) n")
        assert [int(each.payload) for each in listener.wait(count)] == list(range(1, count + 1))
        appends = wait_until(lambda: relayed.daemon.control("stats")["appends"] - before, "the count")
        assert (appends == 1) == fits


def test_wal_mode_carries_long_payloads_and_only_our_committed_messages(relay):
    relayed = relay("wal")
    listener = relayed.daemon.connect()
    listener.query("SELECT notifyd_listen_prefix('')")
    relayed.upstream.query("SELECT pg_logical_emit_message(false, 'notifyd:a', 'not transactional'),"
                           " pg_logical_emit_message(true, 'other:a', 'not ours'), pg_notify('a', 'nor')")
    relayed.notify("a", "x" * 500_000)
    relayed.upstream.query("SELECT notifyd_notify('b'), notifyd_notify('b', NULL)")
    assert heard(listener, 3) == [("a", "x" * 500_000), ("b", ""), ("b", "")]
    assert refusal(relayed.upstream, "SELECT notifyd_notify(NULL, '')").sqlstate == "22023"


def test_the_slot_is_temporary_and_moves_on(relay):
    relayed = relay("wal", timeout="2s").wait_relaying()
    name = relayed.upstream.value(
        f"SELECT slot_name FROM pg_replication_slots WHERE active_pid = {relayed.backend_pid()}")
    slot = f"FROM pg_replication_slots WHERE slot_name = '{name}'"
    assert relayed.upstream.value(f"SELECT temporary {slot}") == "t"
    relayed.upstream.query("CREATE TABLE unrelated AS SELECT generate_series(1, 1000)")
    written = relayed.upstream.value("SELECT pg_current_wal_lsn()")
    wait_until(lambda: relayed.upstream.value(f"SELECT confirmed_flush_lsn >= '{written}' {slot}") == "t")
    relayed.daemon.stop()
    wait_until(lambda: relayed.upstream.value(f"SELECT count(*) {slot}") == "0", "the slot to go")


def test_status_metrics_and_config_show_the_relay_and_no_password(relay):
    port = free_port()
    relayed = relay("listen", "--metrics-listen", f"127.0.0.1:{port}", "--log-level", "trace")
    listener = relayed.listener("a")
    relayed.notify("a")
    listener.wait()
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        metrics = dict(line.rsplit(" ", 1) for line in page.read().decode().splitlines())
    for name in "healthy", "notifications_total", "channels":
        assert metrics[f'notifyd_helper_{name}{{helper="relay app"}}'] == "1"
    assert float(metrics['notifyd_helper_lag_seconds{helper="relay app"}']) > 0
    shown = subprocess.run([program("notifyctl"), "--control-socket", relayed.daemon.control_path, "status"],
                           capture_output=True, text=True, check=True).stdout
    assert "relay app" in shown and " state=relaying, lag_seconds=" in shown
    assert "hush" not in shown + str(relayed.daemon.control("config")) + relayed.daemon.log()


@pytest.mark.parametrize("settings, cause", [
    ({"upstream": "postgresql://u:hush@[::1/db"}, "not a connection string"),
    ({"upstream": "password=two hush"}, "not a connection string"),
    ({"upstream": "postgresql://u:a@hush@127.0.0.1/db"}, "%40"),
    ({"upstream": "postgresql://u:hush/a@127.0.0.1/db"}, "%2F"),
    ({"channels": ["jobs*"]}, "prefix"),
    ({"channels": ["x" * 64]}, "63 bytes"),
    ({"channels": []}, "empty"),
    ({"database": "d" * 64}, "63 bytes"),
])
def test_settings_that_cannot_work_are_refused(tmp_path, settings, cause):
    path = tmp_path / "notifyd.toml"
    path.write_text(relay_config(**{"upstream": "dbname=app"} | settings))
    done = subprocess.run([program("notifyd"), "--check", "--config", path], capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr and "hush" not in done.stderr
