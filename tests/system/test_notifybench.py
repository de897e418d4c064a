"""notifybench speaks to all four servers, and notices when one of them cheats. Nothing here is timed."""

import contextlib
import json
import re
import socket
import socketserver
import subprocess
import sys
import threading

import pytest

from support import ROOT, free_port, program

sys.path.append(str(ROOT / "tests/bench"))
from harness import credentials, servers  # noqa: E402

# One whole delivery of a 64-byte payload, in any of the three protocols.
DELIVERY = re.compile(rb"A\0\0\0.{5}nb\d{6}\0.{64}\0|(?:\*3\r\n\$7|MSG ).{1,40}\r\nx.{63}\r\n", re.DOTALL)


def notifybench(url, arguments):
    return subprocess.run([program("notifybench"), *arguments.split(), url], capture_output=True, text=True)


def report(url, arguments):
    done = notifybench(url, arguments + " --json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def daemon(start_module_notifyd):
    return start_module_notifyd(workers=3)


@pytest.fixture(scope="module", params=["daemon", "postgres", "Redis", "NATS"])
def target(request):
    if request.param in servers.KINDS:
        with servers.KINDS[request.param](servers.Programs(ROOT, None)) as peer:
            yield peer
    else:
        yield request.getfixturevalue(request.param)


@contextlib.contextmanager
def reordering_proxy(target, count, order):
    """A URL for the target, through which a listener gets its `count` deliveries as `order` lists them."""
    def copy(source, sink, tamper):
        held = b""
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                held += data
                deliveries = DELIVERY.findall(held) if tamper else []
                if len(deliveries) == count:
                    held = b"".join(deliveries[index] for index in order)
                elif deliveries:
                    continue
                sink.sendall(held)
                held = b""
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def handle(client, *_):
        with socket.create_connection(("127.0.0.1", target.port)) as upstream:
            threading.Thread(target=copy, args=(client, upstream, False), daemon=True).start()
            copy(upstream, client, True)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handle) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield target.url.replace(f":{target.port}", f":{proxy.server_address[1]}")
        finally:
            proxy.shutdown()


@pytest.mark.parametrize("shape", [
    "--mode simple --payload 300 --payload-kind json --batch 5 --idle 2 --churn 1",
    "--mode prepared --channels 7 --channels-per-listener 3 --skew 1 --payload 35",
    "--mode unprepared --payload 7000 --window 3 --batch 2",
    "--payload 0",
])
def test_every_listener_gets_everything(target, shape):
    result = report(target.url, f"throughput --count 200 --listeners 2 --stuck 1 {shape}")
    assert (result["sent"], result["received"], result["caught_up"]) == (200, 400, 200)


@pytest.mark.parametrize("pacing", ["--sleep 0.001 --sleep-exp 2 --batch 2", "--rate 2000", "--ping"])
def test_every_delivery_is_timed(target, pacing):
    result = report(target.url, f"latency --count 40 --channels 2 --notifiers 2 --listeners 2 {pacing}")
    assert sum(result["histogram"].values()) == result["received"] == 80
    times = result["latency_us"]
    assert 0 < times["p50"] <= times["p99"] <= times["p99.9"] <= times["max"] <= result["seconds"] * 1e6


def test_connect_reports_each_run(target):
    runs = report(target.url, "connect --clients 2,5 --repeats 2")["connect"]
    assert [(run["clients"], len(run["seconds"])) for run in runs] == [(2, 2), (5, 2)]


@pytest.mark.parametrize("order, complaint", [
    ([0, 1, 2, 3], ""),
    ([0, 1, 3], "expected number 2 from publisher 0, but got 3"),
    ([0, 2, 1, 3], "expected number 1 from publisher 0, but got 2"),
    ([0, 1, 1, 2, 3], "expected number 2 from publisher 0, but got 1"),
], ids=["honest", "missing", "reordered", "repeated"])
def test_a_wrong_delivery_fails_the_run(target, order, complaint):
    with reordering_proxy(target, 4, order) as url:
        done = notifybench(url, "throughput --publishers 1 --count 4")
    assert done.returncode == (1 if complaint else 0), done.stderr
    assert complaint in done.stderr


def test_a_missing_last_delivery_fails_the_run(postgres):
    with reordering_proxy(postgres, 4, [0, 1, 2]) as url:
        done = notifybench(url, "throughput --publishers 1 --count 4 --timeout 3")
    assert done.returncode == 1
    assert "1 deliveries and 0 acknowledgements are missing" in done.stderr


@pytest.mark.parametrize("options", [
    "--positions --resuming 2 --channels 2 --channels-per-listener 2",
    "--prefixes 1500 --stuck 2",
    "--placement different --workers 3 --payload 1048576 --window 1 --stuck 2",
])
def test_features_of_notifyd(daemon, options):
    result = report(daemon.url, f"throughput --count 12 {options}")
    assert (result["received"], result["caught_up"]) == (12, 24)


def test_the_report_has_bars_for_latencies_and_wakeups(daemon):
    text = notifybench(daemon.url, "latency --count 20 --ping").stdout
    assert all(label in text for label in ("p99.9", "> 100 ms", "avoided_wakeups", "necessary_wakeups", "#"))


def test_it_logs_in_with_a_password_over_tls(start_notifyd, tmp_path):
    password, verifier = credentials.cheap_password()
    users = f'[[user]]\nname = "app"\npassword = "{verifier}"\n'
    secured = start_notifyd(config=credentials.tls_settings(tmp_path) + users)
    url = secured.url + "?sslmode=require&password="
    assert report(url + password, "throughput --count 3000 --payload 5000")["received"] == 3000
    assert "password authentication failed" in notifybench(url + "wrong", "throughput").stderr


def test_a_servers_error_is_passed_on(postgres):
    done = notifybench(postgres.url, "throughput --payload 8000")
    assert (done.returncode, done.stderr) == (1, "notifybench: the server said: payload string too long\n")


@pytest.mark.parametrize("scheme, arguments, complaint", [
    ("http", "throughput", "must start with postgresql://"),
    ("redis", "throughput", "cannot connect: Connection refused"),
    ("postgresql", "connect", "Connection refused"),
    ("redis", "latency --payload 3", "--payload of 16 or more"),
    ("redis", "throughput --window -1", "--window"),
    ("redis", "throughput --payload 100000000", "in flight"),
])
def test_a_mistake_is_named(scheme, arguments, complaint):
    done = notifybench(f"{scheme}://127.0.0.1:{free_port()}", arguments)
    assert done.returncode != 0
    assert complaint in done.stderr
