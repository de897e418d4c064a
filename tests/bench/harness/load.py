"""Runs notifybench against a server."""

import contextlib
import json
import subprocess
from collections.abc import Iterator
from typing import Any

from harness.servers import Server
from harness.system import Failure, cpu_seconds, running

Report = dict[str, Any]


class Load:
    """A notifybench whose clients are connected, and stay so until the `prepared` block ends."""

    def __init__(self, server: Server, process: "subprocess.Popen[str]") -> None:
        assert process.stdin and process.stdout and process.stderr
        self._server = server
        self._input, self._output, self._errors = process.stdin, process.stdout, process.stderr
        self._read_line()

    def _read_line(self) -> str:
        if line := self._output.readline():
            return line
        raise Failure(f"{self._server.name}: {self._errors.read().strip()}")

    def start(self) -> None:
        self._cpu_before = cpu_seconds(self._server.pid)
        print(file=self._input, flush=True)

    def report(self) -> Report:
        """notifybench's own JSON, with `server_cpu_seconds` added."""
        report: Report = json.loads(self._read_line())
        return report | {"server_cpu_seconds": cpu_seconds(self._server.pid) - self._cpu_before}

    def measure(self) -> Report:
        self.start()
        return self.report()


@contextlib.contextmanager
def prepared(server: Server, arguments: str, url: str | None = None) -> Iterator[Load]:
    command = [server.programs.find("notifybench"), *arguments.split(), "--json", "--step", url or server.url]
    pipe = subprocess.PIPE
    with running(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as process:
        yield Load(server, process)
    server.settle()


def measure(server: Server, arguments: str, url: str | None = None) -> Report:
    with prepared(server, arguments, url) as load:
        return load.measure()


@contextlib.contextmanager
def idle_listeners(server: Server, count: int) -> Iterator[None]:
    with prepared(server, f"connect --clients {count} --repeats 1") as load:
        load.measure()
        yield


def rate(report: Report) -> float:
    return float(report["received_per_second"])


def median_latency(report: Report) -> float:
    return latency(report, "p50")


def latency(report: Report, quantile: str) -> float:
    return float(report["latency_us"][quantile]) / 1e6


def connect_time(report: Report) -> float:
    return float(report["connect"][0]["seconds"][0])


def cpu_per_delivery(report: Report) -> float:
    return float(report["server_cpu_seconds"] / report["received"])
