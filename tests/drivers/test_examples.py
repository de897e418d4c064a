"""The programs in clients/examples do what their README says."""

import select
import signal

import pytest

from drivers.toolchains import running
from support import DEADLINE_S, ROOT

EXAMPLES = ROOT / "clients/examples"
RESUMING = ["python/resume.py", "node/resume.js"]


def next_line(process):
    assert select.select([process.stdout], [], [], DEADLINE_S)[0], "the example printed nothing"
    return process.stdout.readline().decode()


@pytest.mark.parametrize("listen, publish", [
    ("python/listen.py", "python/publish.py"),
    ("node/listen.js", "node/publish.js"),
    ("cpp/listen.cpp", "cpp/publish.cpp"),
    pytest.param("go/listen/main.go", "go/publish/main.go", marks=pytest.mark.all_drivers),
    pytest.param("java/Listen.java", "java/Publish.java", marks=pytest.mark.all_drivers),
])
def test_listener_prints_what_the_publisher_sends(server, listen, publish):
    with running(EXAMPLES / listen, server) as listener:
        assert next_line(listener) == "listening\n"
        with running(EXAMPLES / publish, server, "it's é") as publisher:
            assert publisher.wait(DEADLINE_S) == 0
        assert next_line(listener) == "it's é\n"


def publish(daemon, payload):
    with daemon.connect() as client:
        client.query("SELECT pg_notify('orders', $1)", payload)


@pytest.mark.parametrize("source", RESUMING)
def test_resuming_loop_survives_a_dead_worker_and_reports_a_restart(start_notifyd, source):
    daemon = start_notifyd(workers=1)
    with running(EXAMPLES / source, daemon) as listener:
        assert next_line(listener) == "starting afresh\n"
        publish(daemon, "seen live")
        assert next_line(listener) == "seen live\n"

        listener.send_signal(signal.SIGSTOP)  # So that it cannot reconnect before the next one is published.
        daemon.kill_worker(0)
        publish(daemon, "missed")
        listener.send_signal(signal.SIGCONT)
        assert next_line(listener) == "missed\n"

        daemon.restart()
        assert next_line(listener) == "starting afresh\n"
        publish(daemon, "after the restart")
        assert next_line(listener) == "after the restart\n"
