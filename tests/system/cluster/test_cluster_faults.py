"""Servers die, cables are cut, helpers are killed: nothing is lost or repeated, or listeners are told."""

import os
import resource
import signal

import pytest

from crash.load import Load
from nodes import (assert_told_of_loss, bulk, helper, kill_helper, link, listen, notify, payloads,
                   wait_forwarded, wait_joined, wait_new_helper, wait_state)
from support import DEADLINE_S, LONG, wait_until
from support.nats import cluster_configs

SMALL = ["--queue-bytes", "1MB", "--max-payload-bytes", "100kB"]
CHANNELS = ["a", "b", "c"]


@pytest.fixture
def cable(nats, cable_to):
    return cable_to(nats)


def put_under_load(load, nodes, **options):
    for node in nodes:
        load.listen(node.connect, CHANNELS)
    for node in nodes:
        load.publish(node.connect, CHANNELS, **options)
    load.advance(20)


def assert_all_well(load, nodes):
    load.check(single_order=False, timeout=3 * DEADLINE_S)
    assert [listener.connections for listener in load.listeners] == [1] * len(load.listeners)
    assert [link(node)["gaps_total"] for node in nodes] == [0] * len(nodes)


def wait_flowing(*nodes):
    for node in nodes:
        wait_until(lambda: (now := link(node)).get("healthy") and now["lag_seconds"] < 0.5,
                   "the link to recover", 3 * DEADLINE_S)


def test_three_nodes_on_three_servers_survive_each_fault(start_nats, cable_to, start_node, stream):
    servers = [start_nats(config) for config in cluster_configs(3)]
    cables = [cable_to(server) for server in servers]
    nodes = [start_node(*servers), start_node(*servers), start_node(*cables)]
    wait_flowing(*nodes)
    wait_joined(*nodes)
    with Load() as load:
        put_under_load(load, nodes, pause_s=0.01)
        for _ in range(5 if LONG else 1):
            def find_leader():
                info = servers[0].stream("INFO", stream)
                assert info["config"]["num_replicas"] == 3
                group = info["cluster"]
                return all(each["current"] for each in group.get("replicas", [])) and group.get("leader")

            name = wait_until(find_leader, "the stream's leader", ignoring=OSError)
            leader = next(server for server in servers if name == f"s{server.port}")
            leader.stop(signal.SIGKILL)
            load.advance(100)
            wait_flowing(*nodes)

            for cable in cables:
                cable.cut()
            load.advance(50)
            kill_helper(nodes[2])
            kill_helper(nodes[0])
            for cable in cables:
                cable.heal()
            leader.start()
            load.advance(50)
            wait_flowing(*nodes)
        assert_all_well(load, nodes)


@pytest.mark.parametrize("point", [
    "cluster-parcel-written", "cluster-parcel-saved", "cluster-spilled", "cluster-acknowledged",
    "cluster-settled", "cluster-proposed", "append-copied", "append-published", "cluster-appended"])
def test_the_helper_dies_at_each_step(nats, cable, start_node, tmp_path, point):
    options = {"env": {"CRASH_POINTS": str(tmp_path)}, "expect_crashes": True}
    victim = start_node(cable, flags=SMALL, options=options)
    nodes = [victim, start_node(nats, flags=SMALL)]
    wait_joined(*nodes)
    with Load() as load:
        for node in nodes:
            load.listen(node.connect, CHANNELS)
        # Workers pass the steps of an append too, so for those only the other node publishes.
        for node in nodes[point.startswith("append"):]:
            load.publish(node.connect, CHANNELS, padding_bytes=(0, 20_000), pause_s=0.003)
        for _ in range(2):
            load.advance(10)
            pid = helper(victim)["pid"]
            if point == "cluster-spilled":
                cable.cut()
            (tmp_path / f"{point}.kill").touch()
            wait_new_helper(victim, pid)
            cable.heal()
        load.advance(10)
        assert_all_well(load, nodes)


def test_lost_acknowledgements_cause_no_repeat(nats, cable, start_node):
    sender, receiver = start_node(cable), start_node(nats)
    wait_joined(sender, receiver)
    listener = listen(receiver)
    cable.swallow("down")
    notify(sender, "one")
    assert payloads(listener, 1) == ["one"]
    wait_state(sender, "disconnected")  # With no hang-up to tell it.
    cable.heal()
    notify(sender, "two")
    assert payloads(listener, 1) == ["two"]


def test_an_outage_spills_and_never_holds_the_ring(nats, cable, start_node):
    sender, receiver = start_node(cable, flags=SMALL), start_node(nats, flags=SMALL)
    wait_joined(sender, receiver)
    near, far, sent = listen(sender, "local"), listen(receiver), bulk(100)
    cable.cut()
    notify(sender, *sent[:50])
    kill_helper(sender)
    notify(sender, *sent[50:])
    notify(sender, "at once", channel="local")
    assert payloads(near, 1) == ["at once"]
    assert sender.control("stats")["spilled_bytes"] > 3 << 20

    cable.heal()

    assert payloads(far, len(sent)) == sent
    wait_until(lambda: sender.control("stats")["spilled_bytes"] == 0, "the spill to be freed")


def test_a_hung_helper_is_replaced_and_loses_nothing(nats, start_node):
    sender = start_node(nats, flags=[*SMALL, "--worker-timeout", "2s"], options={"expect_crashes": True})
    listener, sent = listen(start_node(nats)), bulk(60)
    os.kill(helper(sender)["pid"], signal.SIGSTOP)
    notify(sender, *sent)
    assert payloads(listener, len(sent)) == sent


def test_a_helper_that_keeps_failing_does_not_stop_publishers(nats, start_node):
    sender = start_node(nats, flags=SMALL, options={"expect_crashes": True})
    listener = listen(start_node(nats))

    def fail_and_publish():
        pid = helper(sender)["pid"]
        os.kill(pid, signal.SIGUSR1)  # Unlike SIGKILL, this counts as its own fault, which delays the next.
        notify(sender, *bulk(25), channel="unheard")
        wait_new_helper(sender, pid)
        return link(sender)["losses_total"]

    wait_until(fail_and_publish, "the helper's place to be given up")
    assert_told_of_loss(listener, "gave up commits")


def test_a_listener_that_is_owed_more_than_the_link_is_closed_first(nats, cable, start_node):
    sender, receiver = start_node(cable, flags=[*SMALL, "--max-backlog-bytes", "6MB"]), start_node(nats)
    stuck, far, sent = listen(sender, "stuck"), listen(receiver), bulk(50)
    stuck.query("BEGIN")
    for payload in bulk(105):
        notify(sender, payload, channel="stuck")
        wait_forwarded(sender)
    cable.cut()
    notify(sender, *sent)
    assert "too far behind" in stuck.wait_closed().message
    cable.heal()
    assert payloads(far, len(sent)) == sent


def test_nats_restarts(start_nats, start_node):
    server = start_nats()
    sender, receiver = start_node(server), start_node(server)
    listener = listen(receiver)
    notify(sender, "before")
    assert payloads(listener, 1) == ["before"]
    server.stop()
    notify(sender, "during")
    server.start()
    assert payloads(listener, 1) == ["during"]


def test_a_clean_shutdown_flushes_first(nats, cable, start_node):
    sender, receiver = start_node(cable, flags=SMALL), start_node(nats)
    wait_joined(sender, receiver)
    listener, sent = listen(receiver), bulk(40)
    cable.cut()
    notify(sender, *sent)
    sender.process.terminate()
    wait_until(lambda: "stopping on" in sender.log(), "the shutdown to begin")
    cable.heal()
    assert sender.process.wait(DEADLINE_S) == 0
    assert payloads(listener, len(sent)) == sent


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))


@pytest.mark.parametrize("met", [True, False], ids=["known_node", "node_never_heard"])
@pytest.mark.parametrize("limit, cause", [
    ({"flags": [*SMALL, "--max-backlog-bytes", "1MB"]}, "max_backlog_bytes"),
    ({"flags": SMALL, "options": {"preexec_fn": limit_files}}, "File too large"),
], ids=["backlog_limit", "disk_failure"])
def test_a_lost_backlog_closes_the_other_nodes_listeners(nats, cable, start_node, met, limit, cause):
    if not met:
        cable.cut()
    sender, receiver = start_node(cable, **limit), start_node(nats)
    wait_joined(*[receiver, sender][:1 + met])
    near, far = listen(sender, "back"), listen(receiver)
    cable.cut()
    notify(sender, *bulk(120), channel="unheard")
    wait_until(lambda: link(sender)["losses_total"], "the loss")
    cable.heal()

    assert_told_of_loss(far, "gave up commits")
    assert cause in sender.log()
    far = listen(receiver)
    notify(sender, "onwards")
    notify(receiver, "unharmed", channel="back")
    assert (payloads(far, 1), payloads(near, 1)) == (["onwards"], ["unharmed"])


@pytest.mark.parametrize("met", [True, False], ids=["after_connecting", "before_ever_connecting"])
def test_passing_retention_closes_the_listeners_that_missed_something(nats, cable, start_node, met):
    sender = start_node(nats, retention_bytes="1MB")
    wait_state(sender, "connected")
    if not met:
        cable.cut()
    receiver = start_node(cable)
    wait_joined(*[sender, receiver][:1 + met])
    listener, unharmed = listen(receiver), listen(sender)
    cable.cut()
    notify(sender, "missed")
    for payload in bulk(30):
        notify(sender, payload, channel="unheard")
        wait_forwarded(sender)
    cable.heal()

    assert_told_of_loss(listener, "retention")
    listener = listen(receiver)
    notify(sender, "onwards")
    assert (payloads(listener, 1), payloads(unharmed, 2)) == (["onwards"], ["missed", "onwards"])


@pytest.mark.parametrize("overtaken", [False, True], ids=["shorter", "longer"])
def test_a_recreated_stream_closes_the_listeners(nats, cable, start_node, stream, overtaken):
    sender, receiver = start_node(nats), start_node(cable)
    listener = listen(receiver)
    for payload in "abcde":
        notify(sender, payload)
        assert payloads(listener, 1) == [payload]
    cable.cut()
    nats.stream("DELETE", stream)
    for _ in range(20 if overtaken else 1):
        notify(sender, "in the new stream", channel="unheard")
        wait_forwarded(sender)
    cable.heal()

    assert_told_of_loss(listener, "recreated")
    listener = listen(receiver)
    notify(sender, "onwards")
    assert payloads(listener, 1) == ["onwards"]
