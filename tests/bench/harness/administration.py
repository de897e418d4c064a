"""How long an operator waits: control commands, notifyctl, and starting and stopping."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable, Iterator
from operator import itemgetter

from harness import load
from harness.bench import Bench
from harness.figures import ratio, seconds, verdict
from harness.servers import Notifyd
from harness.system import Failure, output_of, running, seconds_for, wait_until

CONNECTIONS = 10_000
COMMANDS = ["status", "stats", "workers", "channels", "queue", "config", "reload"]
LINES = 1_000_000


@contextlib.contextmanager
def live_traffic(server: Notifyd, duration: float) -> Iterator[load.Load]:
    """A steady trickle in another database, whose latency shows any pause in delivery."""
    with load.prepared(server, f"latency --rate 1000 --listeners 8 --duration {duration}",
                       server.url_for(database="live")) as live:
        live.start()
        yield live


def control(bench: Bench, server: Notifyd) -> list[list[str]]:
    def measure(server: Notifyd) -> dict[str, float]:
        with live_traffic(server, bench.duration) as live:
            # Only the wait for the answer: parsing it would time Python.
            waits = {"clients": seconds_for(lambda: server.control_line("clients", limit=2 * CONNECTIONS))}
            waits["pause"] = load.latency(live.report(), "max")
        if len(server.control("clients", limit=2 * CONNECTIONS)["clients"]) < CONNECTIONS:
            raise Failure("`clients` left some out")
        return waits | {command: seconds_for(lambda: server.control(command)) for command in COMMANDS}

    with load.idle_listeners(server, CONNECTIONS):
        runs = bench.interleave("control", {"": server}, measure)
    clients = runs.sample("", itemgetter("clients"))
    return [[f"`clients`, listing {CONNECTIONS:,} connections", clients.text(seconds),
             verdict("200 ms", ratio(0.2, clients.median))],
            ["the longest delivery meanwhile", runs.sample("", itemgetter("pause")).text(seconds), ""],
            *([f"`{command}` with as many", runs.sample("", itemgetter(command)).text(seconds), ""]
              for command in COMMANDS)]


def pipe_lines(server: Notifyd) -> dict[str, float]:
    notifyctl = server.programs.find("notifyctl")
    environment = os.environ | {"PGHOST": "127.0.0.1", "PGPORT": str(server.port), "PGUSER": "app"}
    sent, heard = server.folder / "sent", server.folder / "heard"
    sent.write_text("".join(f"{number:064}\n" for number in range(LINES)))
    last_line = f"{LINES - 1:064}\n".encode()

    def listening() -> bool:
        return bool(server.control("clients", channel="lines")["clients"])

    wait_until(lambda: not listening(), "the last listener to go")
    with (sent.open("rb") as lines, heard.open("wb") as output, heard.open("rb") as seen,
          running([notifyctl, "listen", "lines"], stdout=output, stderr=subprocess.DEVNULL, env=environment)):
        wait_until(listening, "notifyctl to listen")
        start = time.perf_counter()
        output_of([notifyctl, "notify", "lines"], stdin=lines, env=environment)
        waits = {"notify": time.perf_counter() - start}
        wait_until(lambda: last_line in os.pread(seen.fileno(), 100, max(0, heard.stat().st_size - 100)),
                   "the last line")
        waits["listen"] = time.perf_counter() - start
        if (count := seen.read().count(b"\n")) != LINES:
            raise Failure(f"notifyctl listen printed {count} lines of {LINES}")
    return waits


def lines(bench: Bench, server: Notifyd) -> list[list[str]]:
    runs = bench.interleave("notifyctl", {"": server}, pipe_lines)
    return [[title, runs.sample("", itemgetter(key)).text(seconds), ""] for key, title in [
        ("notify", "`notifyctl notify`, a million lines"),
        ("listen", "until `notifyctl listen` has printed them")]]


def life_cycle(bench: Bench, _: Notifyd) -> list[list[str]]:
    def measure(server: Notifyd) -> dict[str, float]:
        with server:
            return {"stop": seconds_for(server.stop), "start, until it answers": seconds_for(server.start),
                    "reload": seconds_for(lambda: server.control("reload"))}

    runs = bench.interleave("life-cycle", {"": bench.programs}, lambda programs: measure(Notifyd(programs)))
    return [[step, runs.sample("", itemgetter(step)).text(seconds), ""]
            for step in ("start, until it answers", "reload", "stop")]


TIMINGS: dict[str, Callable[[Bench, Notifyd], list[list[str]]]] = {
    "control": control, "notifyctl": lines, "life-cycle": life_cycle}
