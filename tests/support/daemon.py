"""A notifyd of the test's own."""

import json
import os
import re
import signal
import socket
import subprocess

from support import wire
from support.environment import DEADLINE_S, program, wait_until
from support.server import Server

SANITIZER = re.compile(r"^.*(?:(?:ERROR|WARNING): \w+Sanitizer|: runtime error: ).*$", re.MULTILINE)
CRASH = re.compile(r"^.*(?:killed by signal|exited with status [1-9]|terminate called).*$", re.MULTILINE)


class ControlError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code, self.message = error["code"], error["message"]


class Notifyd(Server):
    """`workers=None` and `listen=False` leave those flags out; `prefix` is a command to run it under."""

    def __init__(self, directory, *flags, workers=2, env=None, config=None, port=None, listen=True,
                 expect_crashes=False, prefix=(), **popen):
        super().__init__(directory, port)
        self.expect_crashes = expect_crashes
        self.control_path = directory / "control.sock"
        self.config_path = directory / "notifyd.toml"
        self.state_directory = directory / "state"
        self.state_directory.mkdir()
        self.process = None
        self._first_pids = []
        self.command = [*prefix, program("notifyd"), "--control-socket", str(self.control_path)]
        self.command += ["--listen", f"{self.host}:{self.port}"] if listen else []
        self.command += ["--workers", str(workers)] if workers else []
        if config is not None:
            self.config_path.write_text(config)
            self.command += ["--config", str(self.config_path)]
        self.command += map(str, flags)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NOTIFYD_")}
        own = {"NOTIFYD_STATE_DIRECTORY": str(self.state_directory)}
        self._popen = popen | {"env": inherited | own | (env or {})}

    @property
    def pid(self):
        return self.process.pid

    def start(self, wait=True):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self._popen)
        if wait:
            self._first_pids = wait_until(self._serving, "notifyd to serve", ignoring=OSError)
        return self

    def _serving(self):
        assert self.process.poll() is None, f"notifyd exited with {self.process.returncode}:\n{self.log()}"
        pids = self.worker_pids()
        with self.connect(start=False) as probe:  # Answered whatever the access rules are.
            probe.send(wire.GSSENC_REQUEST)
            probe.read(1)
        return all(pids) and pids

    def control(self, command, /, **arguments):
        """The result of one control command. A refusal raises ControlError."""
        with socket.socket(socket.AF_UNIX) as control:
            control.settimeout(DEADLINE_S)
            control.connect(str(self.control_path))
            control.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
            with control.makefile("rb") as lines:
                line = lines.readline()
        if not line:
            raise ConnectionError("the control socket closed without an answer")
        answer = json.loads(line)
        if not answer["ok"]:
            raise ControlError(answer["error"])
        return answer["result"]

    def worker_pids(self):
        """By worker index."""
        workers = self.control("workers")["workers"]
        return [worker["pid"] for worker in sorted(workers, key=lambda worker: worker["index"])]

    def worker_of(self, client):
        return (client.pid & 0x7FFFFF) % len(self._first_pids)

    def connect(self, worker=None, **options):
        """A Client. For a given worker, counted round, it dials until the kernel picks that one."""
        for _ in range(2000):
            client = super().connect(**options)
            if worker is None or self.worker_of(client) == worker % len(self._first_pids):
                return client
            client.send(wire.TERMINATE)
            client.wait_closed()  # Until then the daemon would still list and count it.
            client.close()
        raise AssertionError(f"no connection reached worker {worker}")

    def kill_worker(self, index):
        """SIGKILL a worker and wait for its successor."""
        self.expect_crashes = True
        pid = self.worker_pids()[index]
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: self.worker_pids()[index] not in (pid, 0, None), f"a new worker {index}")

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(DEADLINE_S)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise

    def restart(self):
        self.stop()
        return self.start()

    def finish(self):
        """Stop, and fail if anything went wrong that the test did not ask for."""
        self.close_clients()
        if self.process is None:
            return
        problems = []
        if self.process.returncode is None:  # Otherwise the test has seen it end, and judged that.
            status = self.stop()
            problems += [f"notifyd exited with {status}"] if status else []
        log = self.log()
        problems = SANITIZER.findall(log) + ([] if self.expect_crashes else problems + CRASH.findall(log))
        assert not problems, "\n".join([*problems, "The log ends:", log[-8000:]])
