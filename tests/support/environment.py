"""Where things are, and how to wait for them."""

import os
import random
import socket
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LONG = os.environ.get("NOTIFYD_LONG") == "1"
DEADLINE_S = 30.0  # Only a failing test waits this long.

_port_claims = []


def program(name):
    """The path of one of the project's programs."""
    path = ROOT / os.environ.get("NOTIFYD_BIN", "build/test/bin") / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is not built; run ./dev test, or set NOTIFYD_BIN")
    return str(path)


def free_port():
    """A loopback port that neither the kernel nor another test process will hand out.

    It lies below the ephemeral range, and an abstract socket named after it is the claim.
    """
    for port in random.SystemRandom().sample(range(15000, 32000), 1000):
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0notifyd-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _port_claims.append(claim)
        if len(_port_claims) > 100:  # By now its server holds the port, or has finished with it.
            _port_claims.pop(0).close()
        return port
    raise RuntimeError("no free port")


def wait_until(condition, what="the condition", timeout=DEADLINE_S, ignoring=()):
    """Poll until condition() is true and return its value. `ignoring` lists exceptions that mean not yet."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while True:
        try:
            if last := condition():
                return last
        except ignoring as error:
            last = error
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what}; last saw {last!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
