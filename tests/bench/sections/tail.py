"""Tail latency at fixed offered rates, and CPU use under little or no load."""

import contextlib
import math
import time
from functools import partial

from harness import figures, load
from harness.bench import Bench, Runs
from harness.servers import Server
from harness.system import Failure, cpu_seconds

RATES = [1000, 10_000, 100_000]
MOST_FOR_POSTGRES = 10_000
QUANTILES = ["p50", "p99", "p99.9"]


def offer(bench: Bench, servers: dict[str, Server], rate: int) -> Runs[str, load.Report]:
    def measure(server: Server) -> load.Report:
        report = load.measure(server, f"latency --rate {rate} --duration {bench.duration}")
        if report["sent"] < 0.9 * rate * bench.duration:  # What was never sent has no latency.
            raise Failure(f"{server.name} took only {report['sent_per_second']:.0f} a second")
        return report

    able = {name: server for name, server in servers.items()
            if name != "PostgreSQL" or rate <= MOST_FOR_POSTGRES}
    return bench.interleave(f"rate-{rate}", able, measure)


def idle_shares(servers: dict[str, Server], duration: float) -> dict[str, float]:
    with contextlib.ExitStack() as stack:
        for server in servers.values():
            stack.enter_context(load.idle_listeners(server, 100))
            server.settle()
        before = {name: cpu_seconds(server.pid) for name, server in servers.items()}
        time.sleep(duration)
        used = {name: cpu_seconds(server.pid) - before[name] for name, server in servers.items()}
    return {name: cpu / duration for name, cpu in used.items()}


def cpu_share(report: load.Report) -> float:
    return float(report["server_cpu_seconds"] / report["seconds"])


def run(bench: Bench) -> str:
    bench.defaults(duration=1.5, repeats=3)
    servers = bench.start_all()
    latencies, shares = [], []
    if bench.wants("idle"):
        idle = idle_shares(servers, 3 * bench.duration)
        target = figures.verdict("under 0.1%", figures.within(idle.get("notifyd", math.nan), 0.001))
        shares.append(["idle, with 100 listeners", *map(figures.percent, idle.values()), target])
    for rate in RATES:
        if not bench.wants(f"rate-{rate}"):
            continue
        runs = offer(bench, servers, rate)
        for quantile in QUANTILES:
            figure = partial(load.latency, quantile=quantile)
            latencies.append([f"{rate:,} a second, {quantile}",
                              *(runs.sample(name, figure).text(figures.seconds) for name in servers)])
        ours, limit = (runs.sample(name, cpu_share).median for name in ("notifyd", "Redis"))
        shares.append([f"{rate:,} a second",
                       *(runs.sample(name, cpu_share).text(figures.percent) for name in servers),
                       figures.verdict("at most Redis", figures.within(ours, limit)) if rate == 1000 else ""])
    return (figures.table(["Latency from when each was due", *servers], latencies)
            + figures.table(["Share of one CPU", *servers, "Target"], shares))
