"""Who is woken and how often, and connecting again and again."""

import time
from collections.abc import Callable

from harness import figures, load
from harness.bench import Bench
from harness.figures import count, percent, ratio, table, verdict, within
from harness.servers import Notifyd
from harness.system import context_switches

WORKERS = 8
DECISIONS = ["signaled_needed", "avoided_wakeups", "already_advancing", "signaled_uncertain", "already_ahead"]


def unnecessary_share(report: load.Report) -> float:
    wakeups = report["wakeups"]
    wasted = wakeups["unnecessary_wakeups"]
    return ratio(wasted, wasted + wakeups["necessary_wakeups"]) if wasted else 0


def avoided_share(report: load.Report) -> float:
    return ratio(report["wakeups"]["avoided_wakeups"], sum(report["wakeups"][name] for name in DECISIONS))


def switch_rates(pids: list[int], action: Callable[[], load.Report]) -> tuple[list[float], load.Report]:
    start, before = time.monotonic(), [context_switches(pid) for pid in pids]
    report = action()
    elapsed = time.monotonic() - start
    return [(context_switches(pid) - old) / elapsed for pid, old in zip(pids, before)], report


def one_busy_channel(bench: Bench, server: Notifyd) -> list[list[str]]:
    workers = sorted(server.control("workers")["workers"], key=lambda worker: int(worker["index"]))
    pids = [worker["pid"] for worker in workers]

    def rest() -> load.Report:
        time.sleep(bench.duration)
        return {}

    def measure(busy: bool) -> load.Report:
        # This placement takes workers 0 and 1. The idle listeners are on all eight.
        with load.prepared(server, f"throughput --window 1 --idle 800 --duration {bench.duration} "
                                   f"--workers {WORKERS} --placement different") as traffic:
            server.settle()
            rates, report = switch_rates(pids, traffic.measure if busy else rest)
        return report | {"uninvolved": max(rates[2:])}

    runs = bench.interleave("uninvolved", {"rest": False, "busy": True}, measure)
    resting, busy = (runs.sample(key, lambda report: report["uninvolved"]) for key in ("rest", "busy"))
    wasted = runs.sample("busy", unnecessary_share)
    return [
        ["8 workers, one busy channel: notifications a second",
         runs.sample("busy", load.rate).text(count), ""],
        ["context switches a second of a worker, with no traffic", resting.text(count), ""],
        ["the same for the most woken uninvolved worker, with traffic", busy.text(count),
         verdict("at most 2 more", within(busy.median, resting.median + 2))],
        ["wake-ups that were unnecessary", wasted.text(percent),
         verdict("under 2%", within(wasted.median, 0.02))],
    ]


def doorbells(bench: Bench, server: Notifyd) -> list[list[str]]:
    def measure(server: Notifyd) -> load.Report:
        arguments = f"throughput --publishers 128 --window 1 --duration {bench.duration}"
        with load.prepared(server, arguments) as traffic:
            server.control("reset-stats")
            traffic.measure()
            return dict(server.control("stats"))

    runs = bench.interleave("doorbells", {"": server}, measure)
    per_signal = runs.sample("", lambda stats: ratio(stats["doorbells_rung"],
                                                     stats["doorbells_rung"] + stats["signals_coalesced"]))
    per_commit = runs.sample("", lambda stats: ratio(stats["doorbells_rung"], stats["commits"]))
    title = f"{len(server.control('workers')['workers'])} workers, 128 publishers: doorbells"
    return [[f"{title} per signal", per_signal.text(percent), ""],
            [f"{title} per commit", per_commit.text(percent), ""]]


def ten_channels(bench: Bench, server: Notifyd) -> list[list[str]]:
    arguments = f"latency --channels 10 --listeners 1 --notifiers 1 --batch 10 --duration {bench.duration}"
    runs = bench.interleave("ten-channels", {"": server}, lambda server: load.measure(server, arguments))
    return [["8 workers, 10 channels with a listener and a notifier each: decisions that avoided a wake-up",
             runs.sample("", avoided_share).text(percent), ""],
            ["wake-ups that were unnecessary", runs.sample("", unnecessary_share).text(percent), ""]]


def connecting(server: Notifyd) -> str:
    rows = []
    for result in load.measure(server, "connect --repeats 5")["connect"]:
        clients, runs = result["clients"], result["seconds"]
        rows.append([f"{clients:,}", *map(figures.seconds, runs),
                     figures.seconds(figures.Sample(runs).median / clients)])
    header = ["Clients connecting, with no restart", *(f"Run {number}" for number in range(1, 6)), "Each"]
    return table(header, rows)


def run(bench: Bench) -> str:
    bench.defaults(duration=2, repeats=3)
    usual = bench.start(Notifyd(bench.programs))
    wide = bench.start(Notifyd(bench.programs, "--workers", WORKERS))
    rows = one_busy_channel(bench, wide) if bench.wants("uninvolved") else []
    rows += ten_channels(bench, wide) if bench.wants("ten-channels") else []
    rows += doorbells(bench, usual) + doorbells(bench, wide) if bench.wants("doorbells") else []
    repeated = connecting(usual) if bench.wants("connect") else ""
    return table(["Wake-ups", "Measured", "Target"], rows) + repeated
