"""What a daemon's processes use, and clients that are awkward on purpose."""

import contextlib
import ctypes
import os
import resource
import signal
import ssl
import sys
import time
from pathlib import Path

from support import ROOT, wait_until, wire

sys.path.append(str(ROOT / "tests/bench"))
from harness.credentials import tls_settings  # noqa: E402, F401

KIB, MIB = 1 << 10, 1 << 20


def _status(pid, field):
    return Path(f"/proc/{pid}/status").read_text().partition(f"\n{field}:")[2].split()[0]


def is_stopped(pid):
    return _status(pid, "State") == "T"


def freeze(pid):
    os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: is_stopped(pid), "the process to stop")


def heap_bytes(*pids):
    """Resident memory, apart from the shared queue and the programs' own files."""
    return sum(int(_status(pid, "RssAnon")) * KIB for pid in pids)


def peak_bytes(pid):
    """The most that was ever resident, the queue included."""
    return int(_status(pid, "VmHWM")) * KIB


def cpu_seconds(pid):
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0
    return time.clock_gettime(clock.value)


def descriptors(*pids):
    return [path for pid in pids for path in Path(f"/proc/{pid}/fd").iterdir()]


def disk_bytes(*pids):
    """What the spill files take, by the file system's account."""
    total = 0
    for path in descriptors(*pids):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512 if "notifyd-spill" in os.readlink(path) else 0
    return total


def unsent_bytes(daemon):
    """What the kernel holds for each of the daemon's connections."""
    rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return [int(row[4].split(":")[0], 16) for row in rows if row[1].endswith(f":{daemon.port:04X}")]


def assert_idle(pid):
    """A process that spins uses a fair share of a second, however loaded the machine is."""
    before = cpu_seconds(pid)
    time.sleep(1)
    assert cpu_seconds(pid) - before < 0.04


def allow_many_descriptors():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def connect_tls(daemon, **options):
    """A Client over TLS, for a daemon configured with tls_settings(daemon's certificate folder)."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # The test has just made it.
    client = daemon.connect(start=False, **options)
    try:
        client.send(wire.SSL_REQUEST)
        assert client.read(1) == b"S"
        client.socket = context.wrap_socket(client.socket)
        client.start()
    except (ssl.SSLEOFError, ssl.SSLZeroReturnError) as cut:
        raise ConnectionResetError("closed during the handshake") from cut
    return client


def listener(daemon, *channels, **options):
    client = daemon.connect(**options)
    client.query(";".join(f"LISTEN {channel}" for channel in channels))
    return client


class Stream:
    """Numbered notifications in bulk, on one channel. The server makes the payloads."""

    def __init__(self, publisher, channel, payload_bytes=32 * KIB, commit_bytes=128 * KIB):
        self.publisher, self.channel = publisher, channel
        self.payload_bytes, self.per_commit = payload_bytes, commit_bytes // payload_bytes
        self.sent = 0

    def send(self, total_bytes):
        for _ in range(total_bytes // (self.payload_bytes * self.per_commit)):
            self.publisher.query(
                f"SELECT count(pg_notify('{self.channel}', n || repeat('x', {self.payload_bytes})))"
                f" FROM generate_series({self.sent}, {self.sent + self.per_commit - 1}) n")
            self.sent += self.per_commit

    def expect(self, client, first=0, count=None):
        """The client must now get these, by default all, exactly and in order."""
        padding = "x" * self.payload_bytes
        for number in range(first, self.sent if count is None else first + count):
            [(_, channel, payload)] = client.wait(1)
            if (channel, payload.rpartition(" ")[2]) != (self.channel, f"{number}{padding}"):
                raise AssertionError(f"wanted number {number}, and got {payload[:60]!r} on {channel}")
