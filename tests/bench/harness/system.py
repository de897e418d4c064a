"""Running programs, and reading what the kernel knows about them."""

import contextlib
import os
import platform
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[3]
DEADLINE_S = 300

Command = Sequence[object]


class Failure(Exception):
    """A measurement could not be taken."""


def output_of(command: Command, **options: Any) -> str:
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=DEADLINE_S, **options)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Failure(str(error)) from error
    if done.returncode != 0:
        raise Failure(f"{Path(words[0]).name} failed: {(done.stderr or done.stdout).strip()[-2000:]}")
    return str(done.stdout)


@contextlib.contextmanager
def running(command: Command, **options: Any) -> Iterator["subprocess.Popen[Any]"]:
    """A process that ends with the block."""
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.001)


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def read_proc(pid: int, name: str) -> str:
    """Empty if the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def stat_fields(pid: int) -> list[str]:
    """From the state on, which is the third."""
    return read_proc(pid, "stat").rpartition(")")[2].split()


def family(pid: int) -> list[int]:
    """A process and its children."""
    others = (int(name) for name in os.listdir("/proc") if name.isdigit())
    return [pid, *(other for other in others if stat_fields(other)[1:2] == [str(pid)])]


def cpu_seconds(pid: int) -> float:
    """Of a process and its children, living or not."""
    total = sum(map(int, stat_fields(pid)[13:15])) / os.sysconf("SC_CLK_TCK")
    for member in family(pid):
        with contextlib.suppress(OSError):
            total += time.clock_gettime(~member << 3 | 2)  # The clock that clock_getcpuclockid(3) gives.
    return total


def _sum_of(pattern: str, text: str) -> int:
    return sum(map(int, re.findall(pattern + r":\s+(\d+)", text, re.MULTILINE)))


def pss_bytes(pid: int) -> int:
    return 1024 * sum(_sum_of("^Pss", read_proc(member, "smaps_rollup")) for member in family(pid))


def context_switches(pid: int) -> int:
    return _sum_of("voluntary_ctxt_switches", read_proc(pid, "status"))


def hardware() -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = platform.release().partition("-")[0]
    return (f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}, "
            f"{memory_gib:.0f} GiB, Linux {kernel}")
