"""Starting, replacing children, and stopping."""

import json
import os
import re
import resource
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support import wait_until, wire


def state_of(pid):
    """The kernel's letter for a process; X once it is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def freeze(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: state_of(pid) == "T", "the process to stop")


def failure_of(daemon):
    """The one line of a daemon that refuses to start."""
    assert daemon.start(wait=False).process.wait(60) != 0
    [line] = daemon.log().splitlines()
    return line


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["supervisor", "group"])
def test_a_signal_stops_it_cleanly(start_notifyd, kill, how):
    daemon = start_notifyd("--metrics-listen", "127.0.0.1:0", start_new_session=True)
    clients = [daemon.connect(worker=index) for index in range(2)]
    kill(daemon.pid, how)
    assert [client.wait_closed().sqlstate for client in clients] == ["57P01"] * 2
    assert daemon.process.wait(60) == 0
    assert not daemon.control_path.exists()


def test_a_second_daemon_cannot_share_the_port_or_the_control_socket(notifyd, start_notifyd):
    assert f"127.0.0.1:{notifyd.port}: Address already in use" in failure_of(
        start_notifyd(port=notifyd.port, start=False))
    assert "in use" in failure_of(start_notifyd("--control-socket", notifyd.control_path, start=False))
    assert notifyd.control("status")["pid"] == notifyd.pid


def test_a_file_in_the_control_sockets_place_is_left_alone(start_notifyd):
    daemon = start_notifyd(start=False)
    daemon.control_path.write_text("precious")
    assert "not a socket" in failure_of(daemon)
    assert daemon.control_path.read_text() == "precious"


def test_daemons_run_side_by_side_on_free_ports_and_default_sockets(start_notifyd):
    for _ in range(2):
        daemon = start_notifyd("--listen", "127.0.0.1:0", "--control-socket", "", listen=False, start=False)
        daemon.start(wait=False)
        wait_until(lambda: "supervisor: ready" in daemon.log(), "readiness")
        port = int(re.search(r"listening on 127.0.0.1:(\d+)", daemon.log())[1])
        daemon.address = (daemon.host, port)
        daemon.control_path = Path(f"/tmp/notifyd-{os.geteuid()}/127.0.0.1:{port}.sock")
        assert daemon.control("status")["pid"] == daemon.pid
        assert daemon.connect().value("SELECT 1") == "1"


def test_every_address_is_served(start_notifyd):
    daemon = start_notifyd("--listen", "127.0.0.2:0")
    host, port = daemon.control("status")["listen"][1].split(":")
    listener = daemon.connect()
    listener.query("LISTEN orders")
    daemon.address = (host, int(port))
    daemon.connect().query("NOTIFY orders")
    assert listener.wait(1)[0][1] == "orders"


def test_a_dead_worker_takes_only_its_own_connections(notifyd):
    victim, survivor = notifyd.connect(worker=0), notifyd.connect(worker=1)
    survivor.query("LISTEN orders")
    notifyd.kill_worker(0)
    victim.wait_closed()
    notifyd.connect(worker=0).query("NOTIFY orders, 'after'")
    assert survivor.wait(1)[0][2] == "after"
    workers = notifyd.control("workers")["workers"]
    assert [worker["restarts"] for worker in workers] == [1, 0]
    assert workers[0]["last_exit"].startswith("killed by signal 9")


def test_connections_queued_for_a_dead_worker_wait_for_its_successor(start_notifyd):
    daemon = start_notifyd(workers=1)
    freeze(daemon.worker_pids()[0])
    queued = [daemon.connect(start=False) for _ in range(50)]
    daemon.kill_worker(0)
    for client in queued:
        client.send(wire.GSSENC_REQUEST)
        assert client.read(1) == b"N"


def test_a_successor_keeps_none_of_the_supervisors_descriptors(notifyd):
    def sockets(pid):
        links = {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}
        return {link for link in links if link.startswith("socket:")}

    with socket.socket(socket.AF_UNIX) as admin:
        admin.connect(str(notifyd.control_path))
        notifyd.kill_worker(0)
        wait_until(lambda: notifyd.control("status")["state"] == "running", "the successor")
        successor = notifyd.worker_pids()[0]
        wait_until(lambda: len(sockets(successor) & sockets(notifyd.pid)) == 1,
                   "only the listening socket to be shared", ignoring=FileNotFoundError)


def test_a_stopped_worker_or_helper_is_replaced(start_notifyd):
    daemon = start_notifyd("--worker-timeout", "2s", "--metrics-listen", "127.0.0.1:0", expect_crashes=True)
    stopped = [daemon.worker_pids()[0], daemon.control("workers")["helpers"][0]["pid"]]
    for pid in stopped:
        freeze(pid)
    wait_until(lambda: all(state_of(pid) == "X" for pid in stopped), "both to be killed")
    wait_until(lambda: daemon.control("status")["state"] == "running", "both successors")
    assert "worker_timeout" in daemon.log()


def test_freezing_and_thawing_the_whole_daemon_kills_nobody(start_notifyd):
    daemon = start_notifyd("--worker-timeout", "3s")
    client, workers = daemon.connect(), daemon.worker_pids()
    for pid in [daemon.pid, *workers]:
        freeze(pid)
    time.sleep(4)  # The length of the freeze is what is tested.
    os.kill(daemon.pid, signal.SIGCONT)
    daemon.control("stats")  # The supervisor has looked, while the workers are still frozen.
    for pid in workers:
        os.kill(pid, signal.SIGCONT)
    assert client.value("SELECT 1") == "1"
    assert daemon.worker_pids() == workers


def test_a_crash_loop_backs_off(start_notifyd):
    daemon = start_notifyd(expect_crashes=True)
    while "keeps failing" not in daemon.log():
        assert daemon.control("stats")["restarts"] < 20
        pid = wait_until(lambda: daemon.worker_pids()[0], "a worker")
        os.kill(pid, signal.SIGUSR2)
        wait_until(lambda: daemon.worker_pids()[0] != pid, "it to be reaped")
    assert daemon.stop() == 0


def test_killing_the_supervisor_leaves_no_orphans_and_the_next_start_cleans_up(start_notifyd):
    daemon = start_notifyd("--metrics-listen", "127.0.0.1:0")
    children = [*daemon.worker_pids(), daemon.control("workers")["helpers"][0]["pid"]]
    freeze(children[0])  # It cannot notice that its link has closed.
    daemon.stop(signal.SIGKILL)
    wait_until(lambda: all(state_of(pid) in "XZ" for pid in children), "the children to end")
    assert daemon.control_path.exists()
    assert daemon.start().connect().value("SELECT 1") == "1"


def test_the_soft_descriptor_limit_is_raised(start_notifyd):
    daemon = start_notifyd(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 900)))
    assert resource.prlimit(daemon.worker_pids()[0], resource.RLIMIT_NOFILE) == (900, 900)


def test_the_service_manager_hears_of_readiness_reloads_and_the_stop(start_notifyd):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind("")
        manager.settimeout(60)
        name = "@" + manager.getsockname()[1:].decode()
        daemon = start_notifyd(env={"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "4000000"})

        def next_state():
            while (message := manager.recv(999).split()[0]) == b"WATCHDOG=1":
                pass
            return message

        assert next_state() == b"READY=1"
        assert manager.recv(999) == b"WATCHDOG=1"
        daemon.process.send_signal(signal.SIGHUP)
        assert [next_state(), next_state()] == [b"RELOADING=1", b"READY=1"]
        daemon.process.terminate()
        assert next_state() == b"STOPPING=1"
        assert daemon.process.wait(60) == 0


def test_socket_activation(start_notifyd):
    with socket.create_server(("127.0.0.1", 0)) as passed:
        shell = f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&{passed.fileno()}'
        daemon = start_notifyd(port=passed.getsockname()[1], listen=False, pass_fds=[passed.fileno()],
                               prefix=["bash", "-c", shell, "bash"])
    assert daemon.control("status")["listen"] == [f"127.0.0.1:{daemon.port}"]
    daemon.kill_worker(0)
    assert daemon.connect().value("SELECT 1") == "1"


def test_log_formats(start_notifyd):
    daemon = start_notifyd("--log-format", "json")
    daemon.stop()
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert lines[-1] | {"time": ""} == {
        "time": "", "level": "info", "process": "supervisor", "pid": daemon.pid, "message": "stopped"}

    for stream_is_ours, start in [(True, "<6>supervisor: "), (False, time.strftime("%Y", time.gmtime()))]:
        shell = f'JOURNAL_STREAM=$(stat -L -c %d:%i {"/dev/stderr" if stream_is_ours else "/"}) exec "$@"'
        assert start_notifyd(prefix=["sh", "-c", shell, "sh"]).log().startswith(start)


def test_a_closed_log_pipe_ends_nothing(start_notifyd):
    daemon = start_notifyd(start=False)
    daemon.log_path.touch()
    daemon.process = subprocess.Popen(daemon.command, stderr=subprocess.PIPE)
    daemon.process.stderr.close()
    wait_until(lambda: daemon.control("reload"), "a reload, which logs", ignoring=OSError)
    assert daemon.connect().value("SELECT 1") == "1"
