"""Looking at, and doing things to, the nodes of a cluster."""

import os
import signal

from support import wait_until


def helper(node):
    return next(each for each in node.control("status")["helpers"] if each["kind"] == "cluster")


def link(node):
    """The helper's own report; empty while it is down."""
    return helper(node)["detail"] or {}


def wait_state(node, state):
    wait_until(lambda: link(node).get("state") == state, f"the link to be {state}")


def wait_joined(*nodes):
    """Until each has heard of the others, and has a number of its own."""
    def joined():
        links = [link(node) for node in nodes]
        return (all(each.get("peers", 0) >= len(nodes) - 1 and each.get("healthy") for each in links) and
                len({each["node"] for each in links}) == len(nodes))

    wait_until(joined, "the nodes to meet")


def wait_forwarded(node):
    """Until NATS has stored all that was committed there."""
    link(node)  # The helper reads the queue between two answers.
    wait_until(lambda: link(node).get("outgoing_bytes") == 0, "the outgoing backlog to empty")


def wait_new_helper(node, old_pid):
    wait_until(lambda: (now := helper(node))["pid"] not in (old_pid, None) and now["detail"], "a new helper")


def kill_helper(node):
    node.expect_crashes = True
    pid = wait_until(lambda: helper(node)["pid"], "the helper")
    os.kill(pid, signal.SIGKILL)
    wait_new_helper(node, pid)


def listen(node, channel="news", **options):
    client = node.connect(**options)
    client.query(f"LISTEN {channel}")
    return client


def notify(node, *payloads, channel="news"):
    """One commit for each. Returns the publisher's id."""
    with node.connect() as client:
        for payload in payloads:
            client.query("SELECT pg_notify($1, $2)", channel, payload)
        return client.pid


def payloads(listener, count):
    return [each.payload for each in listener.wait(count)]


def bulk(count, size=50_000):
    return [f"{number} ".ljust(size, "x") for number in range(count)]


def assert_told_of_loss(listener, cause):
    error = listener.wait_closed()
    assert (error.severity, error.sqlstate) == ("FATAL", "NF001")
    assert cause in error.message
