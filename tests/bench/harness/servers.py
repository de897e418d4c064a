"""The four servers, each on a free loopback port and in a folder of its own."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness.system import Command, Failure, cpu_seconds, output_of, wait_until


@dataclass
class Programs:
    ours: Path
    peers: Path | None

    def find(self, name: str) -> Path:
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: -float(path.parent.name))
        folders = [self.peers, *debian, os.environ["PATH"], "/usr/sbin"]
        if name.startswith(("notify", "bench_")):
            folders = [self.ours]
        if found := shutil.which(name, path=os.pathsep.join(str(folder) for folder in folders if folder)):
            return Path(found).absolute()
        raise Failure(f"cannot find {name}; ./dev bench builds or installs it")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server:
    """Runs for the length of a `with` block."""

    name: str
    program: str
    scheme: str
    stop_signal = signal.SIGTERM

    def __init__(self, programs: Programs, *flags: object) -> None:
        self.programs = programs
        self.flags = flags
        self.port = free_port()
        self._folder = tempfile.TemporaryDirectory(prefix="notifyd-bench-")
        self.folder = Path(self._folder.name)
        self.options: dict[str, Any] = {"cwd": self.folder}

    @property
    def url(self) -> str:
        return f"{self.scheme}://127.0.0.1:{self.port}"

    @property
    def pid(self) -> int:
        return self.process.pid

    def version(self) -> str:
        text = output_of([self.programs.find(self.program), "--version"])
        return " ".join([self.name, *re.findall(r"\d+(?:\.\d+)+|\d+[a-z]+\d*", text)[:1]])

    def arguments(self) -> Command:
        raise NotImplementedError

    def is_serving(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self) -> None:
        command = [self.programs.find(self.program), *self.arguments(), *self.flags]
        with (self.folder / "log").open("wb") as log:
            self.process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                            stdout=log, stderr=log, **self.options)
        try:
            wait_until(lambda: self.process.poll() is not None or self.is_serving(), f"{self.name} to start")
        except BaseException:
            self.stop()
            raise
        if self.process.returncode is not None:
            raise Failure(f"{self.name} did not start: {(self.folder / 'log').read_text().strip()}")

    def settle(self) -> None:
        """Lets it finish with closed connections, which would otherwise slow the next server's run."""
        for _ in range(100):
            before = cpu_seconds(self.pid)
            time.sleep(0.03)
            if abs(cpu_seconds(self.pid) - before) < 0.003:
                return

    def stop(self) -> None:
        self.process.send_signal(self.stop_signal)
        try:
            wait_until(lambda: self.process.poll() is not None, f"{self.name} to stop")
        finally:
            self.process.kill()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._folder.cleanup()


class SqlServer(Server):
    def url_for(self, user: str = "app", database: str = "postgres", sslmode: str = "disable") -> str:
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}?sslmode={sslmode}"

    @property
    def url(self) -> str:
        return self.url_for()

    def sql(self, statement: str) -> str:
        return output_of([self.programs.find("psql"), "-XAtc", statement, self.url]).strip()


class Notifyd(SqlServer):
    name = program = "notifyd"

    def __init__(self, programs: Programs, *flags: object, config: str = "") -> None:
        super().__init__(programs, *flags)
        self.control_path = self.folder / "control.sock"
        self.config_path = self.folder / "notifyd.toml"
        self.config_path.write_text(config)

    def arguments(self) -> Command:
        return ["--listen", f"127.0.0.1:{self.port}", "--control-socket", self.control_path,
                "--config", self.config_path]

    def is_serving(self) -> bool:
        """A worker answers a request for GSS encryption, whatever the access rules are."""
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=10) as probe:
                probe.sendall(bytes.fromhex("00000008 04d21630"))
                return probe.recv(1) != b""
        except OSError:
            return False

    def control_line(self, command: str, **arguments: object) -> bytes:
        with socket.socket(socket.AF_UNIX) as control:
            control.settimeout(60)
            control.connect(str(self.control_path))
            control.sendall(json.dumps({"command": command, **arguments}).encode() + b"\n")
            with control.makefile("rb") as lines:
                return lines.readline()

    def control(self, command: str, **arguments: object) -> Any:
        answer = json.loads(self.control_line(command, **arguments))
        if not answer["ok"]:
            raise Failure(f"{command}: {answer['error']['message']}")
        return answer["result"]


class Postgres(SqlServer):
    """The user `app` is trusted; any other logs in by SCRAM."""

    name = "PostgreSQL"
    program = "postgres"
    stop_signal = signal.SIGQUIT
    max_clients = 1100  # Each is a process.

    def __init__(self, programs: Programs, *flags: object) -> None:
        super().__init__(programs, *flags)
        if os.geteuid() == 0:  # It refuses to run as root.
            shutil.chown(self.folder, "nobody")
            self.options |= {"user": "nobody", "group": "nogroup", "extra_groups": []}
        output_of([programs.find("initdb"), "--no-sync", "--username=app", "--encoding=UTF8", "--locale=C",
                   "data"], **self.options)
        (self.folder / "data/pg_hba.conf").write_text(
            "host all app 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n")

    def arguments(self) -> Command:
        return ["-D", "data", "-h", "127.0.0.1", "-p", self.port, "-k", "", "-N", self.max_clients,
                "--fsync=off", "--synchronous_commit=off"]

    def is_serving(self) -> bool:
        lock_file = self.folder / "data/postmaster.pid"
        return lock_file.exists() and lock_file.read_text().split()[-1:] == ["ready"]


class Redis(Server):
    name = "Redis"
    program = "redis-server"
    scheme = "redis"

    def arguments(self) -> Command:
        return ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--maxclients", 16_000]


class Nats(Server):
    name = "NATS"
    program = "nats-server"
    scheme = "nats"

    def arguments(self) -> Command:
        return ["--addr", "127.0.0.1", "--port", self.port]


_KINDS: list[type[Server]] = [Postgres, Redis, Nats, Notifyd]
KINDS = {kind.name: kind for kind in _KINDS}
