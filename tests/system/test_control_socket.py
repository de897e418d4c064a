"""The control socket's commands, and the metrics that are made from them."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket
import subprocess

import pytest

from support import ROOT, ControlError, wait_until

MANUAL = (ROOT / "docs/control.md").read_text()


@contextlib.contextmanager
def raw(daemon):
    with socket.socket(socket.AF_UNIX) as admin:
        admin.settimeout(60)
        admin.connect(str(daemon.control_path))
        yield admin


def fetch(daemon, path, method="GET"):
    [address] = daemon.control("status")["metrics_listen"]
    with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


def shape(value):
    """The keys of a result, and of the first row of each list in it."""
    if isinstance(value, dict):
        return {key: shape(part) for key, part in value.items()}
    return shape(value[0]) if isinstance(value, list) and value else None


@pytest.fixture
def monitored(start_notifyd):
    daemon = start_notifyd("--metrics-listen", "127.0.0.1:0")
    wait_until(lambda: daemon.control("status")["state"] == "running", "every child")
    return daemon


def test_only_the_owner_and_group_may_connect(start_notifyd):
    assert start_notifyd(umask=0).control_path.stat().st_mode & 0o777 == 0o660


def test_bad_lines_get_errors_and_the_connection_goes_on(notifyd):
    lines = [b"\xff{", b"", b'{"command":"drop","id":"a"}', b"x" * 300_000, b'{"command":"clients","id":1}\r',
             b'{"command":"stats","id":[2]}']
    with raw(notifyd) as admin:
        admin.sendall(b"\n".join(lines))
        admin.shutdown(socket.SHUT_WR)
        replies = [json.loads(line) for line in admin.makefile("rb")]
    assert [(reply.get("id"), reply["ok"] or reply["error"]["code"]) for reply in replies] == [
        (None, "bad_json"), ("a", "unknown_command"), (None, "line_too_long"), (1, True), ([2], True)]


def test_stalled_and_leaked_admin_connections_hang_nothing(notifyd):
    with contextlib.ExitStack() as stack:
        leaked = [stack.enter_context(raw(notifyd)) for _ in range(300)]
        leaked[-1].sendall(b'{"command":')
        leaked[-2].setblocking(False)
        with pytest.raises(BlockingIOError):  # It never reads, so it is no longer read from.
            for _ in range(1000):
                leaked[-2].send(b'{"command":"help"}\n' * 1000)
        assert notifyd.control("clients")["unanswered"] == []
        assert leaked[0].recv(1) == b""
        assert notifyd.control("shutdown") == {}
        assert notifyd.process.wait(60) == 0


def test_a_stopped_worker_is_left_out_and_named(start_notifyd):
    daemon = start_notifyd("--worker-timeout", "1h")
    clients = [daemon.connect(worker=index, application_name="kept") for index in range(2)]
    pid = daemon.worker_pids()[0]
    os.kill(pid, signal.SIGSTOP)
    result = daemon.control("clients", application="kept")
    os.kill(pid, signal.SIGCONT)
    assert result["unanswered"] == [0]
    assert [row["pid"] for row in result["clients"]] == [clients[1].pid]


def test_clients_filters_limits_and_terminate(notifyd):
    ann = notifyd.connect(worker=0, user="ann", database="shop", application_name="till")
    bob = notifyd.connect(worker=1, user="bob", database="shop")
    bob.query("LISTEN orders")

    def pids(**filters):
        return sorted(row["pid"] for row in notifyd.control("clients", **filters)["clients"])

    assert pids(database="shop") == sorted([ann.pid, bob.pid])
    assert pids(user="ann") == pids(application="till") == pids(pid=ann.pid) == [ann.pid]
    assert pids(channel="orders") == [bob.pid]
    assert pids(pid=ann.pid + 2**32) == []
    cut = notifyd.control("clients", database="shop", limit=1)
    assert (len(cut["clients"]), cut["total"], cut["truncated"]) == (1, 2, True)

    with pytest.raises(ControlError, match="not_found"):
        notifyd.control("terminate", pid=bob.pid + 2**32)
    notifyd.control("terminate", pid=bob.pid)
    assert bob.wait_closed().sqlstate == "57P01"
    assert ann.value("SELECT 1") == "1"


def test_channels_are_summed_and_a_case_mismatch_is_made_plain(notifyd):
    clients = [notifyd.connect(worker=index) for index in (0, 1, 1)]
    for client in clients:
        client.query("LISTEN Orders")
    clients[0].query("SELECT pg_notify('Orders', 'lost')")
    [row] = notifyd.control("channels")["channels"]
    assert (row["channel"], row["listeners"]) == ("orders", 3)
    [unheard] = notifyd.control("channels", channel="Orders")["unheard"]
    assert unheard["similar"] == {"database": "app", "channel": "orders"}


def test_log_level(notifyd):
    assert notifyd.control("log-level", level="DEBUG") == notifyd.control("log-level") == {"level": "debug"}
    with pytest.raises(ControlError, match="bad_argument"):
        notifyd.control("log-level", level="loud")
    notifyd.kill_worker(0)
    wait_until(lambda: "debug   supervisor: started worker 0" in notifyd.log(), "a debug line")
    assert notifyd.control("reload")["applied"] == ["log_level"]


def test_the_manual_shows_each_result_as_it_is(monitored):
    client = monitored.connect()
    client.query("LISTEN orders; SELECT pg_notify('Orders', '')")
    examples = dict(re.findall(r"### `([\w-]+)`\n[^#]*?```json\n(.*?)```", MANUAL, re.DOTALL))
    assert len(examples) == 7
    for command in ["status", "workers", "clients", "channels", "queue", "reload"]:
        result, example = shape(monitored.control(command)), shape(json.loads(examples[command]))
        assert result | ({"helpers": None} if command == "workers" else {}) == example
    assert [key for key in monitored.control("stats") if f"`{key}`" not in MANUAL] == []
    for row in monitored.control("help")["commands"]:
        if row["command"] not in ("terminate", "shutdown"):
            assert isinstance(monitored.control(row["command"]), dict)


def test_metrics_are_clean_and_outlast_a_reset(monitored):
    client = monitored.connect()
    client.query('LISTEN "secret\n"; NOTIFY "secret\n"')
    assert monitored.control("stats")["notifications_published"] == 1
    monitored.control("reset-stats")
    assert monitored.control("stats")["notifications_published"] == 0

    status, text = fetch(monitored, "/metrics")
    assert status == 200 and "secret" not in text
    assert {"notifyd_notifications_published_total 1", 'notifyd_helper_healthy{helper="metrics"} 1'} <= {
        *text.splitlines()}
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    stats = monitored.control("stats")
    assert [name for name in re.findall(r"# TYPE notifyd_(\w+)", text)
            if name.removesuffix("_total") not in stats and f"`notifyd_{name}`" not in MANUAL] == []


def test_health_follows_the_workers(start_notifyd):
    daemon = start_notifyd("--metrics-listen", "127.0.0.1:0", workers=1, expect_crashes=True)
    wait_until(lambda: fetch(daemon, "/healthz") == (200, "ok\n"), "health")
    assert fetch(daemon, "/")[0] == 404
    assert fetch(daemon, "/metrics", "POST")[0] == 405

    def unhealthy_after_a_crash():
        if pid := daemon.worker_pids()[0]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGUSR2)
        return fetch(daemon, "/healthz")[0] == 503

    wait_until(unhealthy_after_a_crash, "a failing health check")
    wait_until(lambda: fetch(daemon, "/healthz")[0] == 200, "health again")
