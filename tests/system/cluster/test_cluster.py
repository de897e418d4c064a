"""Nodes on a healthy NATS."""

import base64
import json
import re
import subprocess
import time
import urllib.request

import pytest

from nodes import (assert_told_of_loss, bulk, link, listen, notify, payloads, wait_forwarded, wait_joined,
                   wait_state)
from nats_credentials import operator_mode
from support import ROOT, free_port, program, wait_until


@pytest.fixture
def pair(nats, start_node):
    nodes = start_node(nats), start_node(nats)
    wait_joined(*nodes)
    return nodes


def test_every_node_hears_once_with_the_publishers_id(nats, start_node):
    nodes = [start_node(nats) for _ in range(3)]
    wait_joined(*nodes)
    listeners = [listen(node) for node in nodes]
    elsewhere = listen(nodes[1], database="other")

    for round_number in range(2):
        for node in nodes:
            pid = notify(node, f"żółć {round_number}", "")
            for listener in listeners:
                assert listener.wait(2) == [(pid, "news", f"żółć {round_number}"), (pid, "news", "")]

    assert [client.drain() for client in [*listeners, elsewhere]] == [[]] * 4
    assert len({listener.pid >> 23 for listener in listeners}) == 3


def test_a_commit_arrives_whole(pair):
    listener, publisher = listen(pair[1], "a"), pair[0].connect()
    listener.query("LISTEN b")
    publisher.query(";".join(f"NOTIFY {'ab'[number % 2]}, '{number} {'x' * 1000}'" for number in range(2000)))
    listener.wait(1)
    # A round trip brings all that is in the queue, so it would expose a commit that is there in part.
    assert [int(each.payload.split()[0]) for each in listener.drain()] == list(range(1, 2000))


@pytest.mark.parametrize("shape", ["", "--payload-kind varied --batch 3", "--channels 50"])
def test_a_flood_crosses_in_order(pair, shape):
    arguments = f"throughput --count 60000 {shape} --json --publish-to {pair[0].url} {pair[1].url}"
    done = subprocess.run([program("notifybench"), *arguments.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["received"] >= 60000 and link(pair[1])["messages_received_total"] > 2


def test_the_longest_and_oddest_names_cross(nats, start_node):
    sender, receiver = (start_node(nats, flags=["--max-channel-bytes", 255]) for _ in range(2))
    database, channel = "é" * 31 + ".", "*> \n" + "é" * 125 + "x"
    listener = listen(receiver, f'"{channel}"', database=database)
    sender.connect(database=database).query("SELECT pg_notify($1, $2)", channel, "\r\n")
    assert listener.wait(1)[0][1:] == (channel, "\r\n")


def test_payloads_and_commits_larger_than_a_nats_message(start_nats, start_node):
    server = start_nats("max_payload: 4096")
    sender, receiver = start_node(server), start_node(server)
    listener = listen(receiver)
    sent = ["before", "é" * (1 << 19), *bulk(3, 4096), "after"]
    notify(sender, *sent)
    assert payloads(listener, len(sent)) == sent


def test_a_commit_too_large_for_the_receiver_closes_its_listeners(nats, start_node):
    sender, receiver = start_node(nats), start_node(nats, flags=["--queue-bytes", "1MB"])
    listener = listen(receiver)
    notify(sender, "x" * 900_000)
    assert_told_of_loss(listener, "queue_bytes")
    listener = listen(receiver)
    notify(sender, "next")
    assert payloads(listener, 1) == ["next"]


def test_a_new_node_does_not_replay_the_stream(nats, cable_to, start_node):
    old, cable = start_node(nats), cable_to(nats)
    notify(old, "old")
    wait_forwarded(old)
    time.sleep(2)  # A node errs towards an early start, by one round trip, which cannot be longer than this.
    cable.cut()
    listener = listen(start_node(cable))
    cable.heal()
    notify(old, "new")
    assert payloads(listener, 1) == ["new"]


def test_a_listener_misses_nothing_while_the_link_is_starting(nats, cable_to, start_node):
    sender, cable = start_node(nats), cable_to(nats)
    cable.cut()
    late = start_node(cable)
    listeners = [listen(late), listen(sender, "back")]
    notify(sender, "one", "two")
    notify(late, "three", channel="back")
    wait_forwarded(sender)
    cable.heal()
    assert payloads(listeners[0], 2) == ["one", "two"]
    assert payloads(listeners[1], 1) == ["three"]


def test_nodes_that_start_with_one_number_never_confuse_their_sessions(nats, cable_to, start_node):
    cable = cable_to(nats)
    cable.cut()
    older, younger = (start_node(server, node=7, options={"workers": 1}) for server in (nats, cable))
    first, second = listen(older), listen(younger)
    assert first.pid == second.pid == 7 << 23
    first.query("NOTIFY news, 'older'")
    second.query("NOTIFY news, 'younger'")

    cable.heal()

    assert first.wait(2) == [(7 << 23, "news", "older"), (255 << 23, "news", "younger")]
    assert second.wait(2) == [(7 << 23, "news", "younger"), (255 << 23, "news", "older")]
    wait_joined(older, younger)
    assert link(older)["node"] == 7
    pid = notify(younger, "renumbered")
    assert pid >> 23 == link(younger)["node"] != 7
    assert first.wait(1) == [(pid, "news", "renumbered")]


def test_malformed_and_unknown_messages_are_refused_without_harm(nats, stream, pair):
    listener = listen(pair[1])
    notify(pair[0], "real")
    assert payloads(listener, 1) == ["real"]
    last = nats.stream("INFO", stream)["state"]["last_seq"]
    stored = [base64.b64decode(nats.stream("MSG.GET", stream, seq=seq)["message"]["data"])
              for seq in range(1, last + 1)]
    real = next(message for message in stored if b"real" in message)
    bad = [b"", b"hello", real[:20], real[:4] + b"\2" + real[5:48], real[:24] + b"\xff" * 24 + real[48:]]

    for message in [*bad, real]:  # A repeat is well formed, and dropped.
        nats.request(f"notifyd.{stream}", message)

    notify(pair[0], "still")
    assert payloads(listener, 1) == ["still"]
    assert link(pair[1])["messages_refused_total"] == len(bad)
    assert "refused message" in pair[1].log()


def test_commits_in_an_unknown_format_close_the_listeners(nats, stream, pair):
    listener = listen(pair[1])
    nats.request(f"notifyd.{stream}", b"NFYD\2" + bytes(100))
    error = listener.wait_closed()
    assert error.sqlstate == "NF001" and "another version" in error.message

    listener = listen(pair[1])
    notify(pair[0], "still")
    assert payloads(listener, 1) == ["still"]


def test_the_stream_is_made_as_set_and_a_wrong_one_is_named(nats, stream, start_node):
    wait_state(start_node(nats, storage="memory", retention="90s", retention_bytes="5MB"), "connected")
    made = nats.stream("INFO", stream)["config"]
    assert (made["storage"], made["max_age"], made["max_bytes"]) == ("memory", 90 * 10**9, 5 << 20)

    other = f"{stream}x"
    nats.stream("CREATE", other, name=other, subjects=[f"notifyd.{other}"], retention="workqueue")
    node = start_node(nats, name=other)
    wait_state(node, "disconnected")
    assert "must have limits retention" in link(node)["error"]


def test_status_top_and_metrics_show_state_and_lag(nats, cable_to, start_node):
    cable, port = cable_to(nats), free_port()
    node = start_node(cable, flags=["--metrics-listen", f"127.0.0.1:{port}"])
    wait_state(node, "connected")
    cable.cut()
    notify(node, "waiting")
    wait_until(lambda: (now := link(node))["lag_seconds"] > 0 and now["state"] == "disconnected", "the lag")

    assert node.control("status")["state"] == "degraded"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/metrics") as page:
        samples = dict(line.split() for line in page.read().decode().splitlines() if '"cluster"' in line)
    assert samples['notifyd_helper_healthy{helper="cluster"}'] == "0"
    assert float(samples['notifyd_helper_lag_seconds{helper="cluster"}']) > 0
    assert int(samples['notifyd_helper_outgoing_bytes{helper="cluster"}']) > 0
    top = subprocess.run([program("notifyctl"), "--control-socket", node.control_path, "top", "--count", "1",
                          "--interval", "0.1"], capture_output=True, text=True, check=True).stdout
    assert "LAG" in top
    assert any("cluster" in line and "disconnected" in line[:80] for line in top.splitlines())

    cable.heal()
    wait_forwarded(node)
    assert (link(node)["lag_seconds"], link(node)["error"]) == (0, None)


def test_a_password_is_used_and_never_shown(start_nats, start_node):
    server = start_nats('authorization { user: app, password: "hush-right" }')
    good, bad = (start_node(f"nats://app:hush-{word}@127.0.0.1:{server.port}", flags=["--log-level", "trace"])
                 for word in ("right", "wrong"))
    wait_state(good, "connected")
    wait_state(bad, "disconnected")
    assert "Authentication" in link(bad)["error"]
    for node in good, bad:
        assert "hush" not in f"{node.log()} {node.control('status')} {node.control('config')}"


def test_credentials_with_the_documented_permissions_are_enough(start_nats, start_node, stream, tmp_path):
    manual = (ROOT / "docs/cluster.md").read_text()
    subjects = re.findall(r"`((?:notifyd|\$JS[A-Z.]*)\.NAME[.>]*)`", manual)
    allowed = [each.replace("NAME", stream) for each in subjects]
    config, credentials = operator_mode(tmp_path, publish=allowed, subscribe=["_INBOX.>"])
    server = start_nats(config)
    sender, receiver = (start_node(server, credentials=str(credentials)) for _ in range(2))
    listener, sent = listen(receiver), bulk(200)  # Enough to need flow control.
    notify(sender, *sent)
    assert payloads(listener, len(sent)) == sent
    wait_state(start_node(server), "disconnected")


def test_tls_checks_both_ends(start_nats, start_node, tmp_path):
    for name in "server", "client":
        command = (f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} "
                   f"-addext subjectAltName=DNS:localhost -days 1 -keyout {name}.key -out {name}.pem")
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    server = start_nats(f'tls {{ cert_file: "{tmp_path}/server.pem", key_file: "{tmp_path}/server.key", '
                        f'ca_file: "{tmp_path}/client.pem", verify: true }}')
    url = f"tls://localhost:{server.port}"
    trust = {"tls_ca": f"{tmp_path}/server.pem"}
    identity = {"tls_certificate": f"{tmp_path}/client.pem", "tls_key": f"{tmp_path}/client.key"}

    sender, receiver = (start_node(url, **trust, **identity) for _ in range(2))
    listener, sent = listen(receiver), bulk(40)
    notify(sender, *sent)
    assert payloads(listener, len(sent)) == sent
    for refused in (start_node(url, **identity), start_node(url, **trust),
                    start_node(f"tls://127.0.0.1:{server.port}", **trust, **identity)):
        wait_state(refused, "disconnected")
        assert link(refused)["connects_total"] == 0


@pytest.mark.parametrize("setting, message", [
    ('nats = ["nats://127.0.0.1:1", "http://app:hush@127.0.0.1:1"]', "nats: item 2 is not one URL"),
    ('nats = "nats://app:hush@127.0.0.1:port"', "nats: item 1 is not one URL"),
    ('nats = "nats://127.0.0.1:1"\nname = "a.b"', "name: expected up to 64 letters"),
    ('nats = "nats://127.0.0.1:1"\nnode = 255', "from 0 to 254"),
    ('nats = "nats://127.0.0.1:1"\ntls_key = "notifyd.toml"', "both tls_certificate and tls_key"),
    ('nats = "nats://127.0.0.1:1"\ncredentials = "absent.creds"', "absent.creds: No such file"),
])
def test_bad_settings_are_refused(tmp_path, setting, message):
    (tmp_path / "notifyd.toml").write_text(f"[cluster]\n{setting}\n")
    done = subprocess.run([program("notifyd"), "--check", "--config", tmp_path / "notifyd.toml"],
                          capture_output=True, text=True)
    assert done.returncode != 0 and message in done.stderr and "hush" not in done.stderr


def test_what_a_node_took_from_its_relay_is_not_forwarded(nats, postgres, start_node):
    relay = f'[[relay]]\ndatabase = "app"\nupstream = "{postgres.url}"\nchannels = ["news"]'
    relaying, other = start_node(nats, more=relay), start_node(nats)
    wait_until(lambda: relaying.control("status")["state"] == "running", "the relay")
    near, far = listen(relaying), listen(other)

    notify(postgres, "from PostgreSQL")
    assert payloads(near, 1) == ["from PostgreSQL"]
    notify(relaying, "from a client")

    assert payloads(far, 1) == ["from a client"]
