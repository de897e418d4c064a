"""The queue's mechanisms, each beside its plain alternative, with no sockets involved."""

import json

from harness import figures
from harness.bench import Bench
from harness.system import output_of

# The first case of each is notifyd's.
COMPARISONS = {
    "round-trip": ("round trip between two processes on one core", {
        "signal-word": "signal word and doorbell", "sigusr1": "SIGUSR1",
        "condition-variable": "process-shared condition variable"}),
    "coalescing": ("one of a stream of signals", {
        "coalesced": "coalesced in the signal word", "always-ringing": "a doorbell every time"}),
    "advancement": ("append beside 7 uninterested workers", {
        "advancing": "direct advancement", "waking-all": "signalling them all"}),
    "positions": ("scan of 8,192 positions", {
        "dense-table": "dense table", "session-structs": "a field in a 1 kB struct each"}),
}


def compare(bench: Bench, name: str) -> list[list[str]]:
    title, cases = COMPARISONS[name]
    program = bench.programs.find("bench_mechanisms")
    runs = bench.interleave(name, {case: [program, case, bench.duration] for case in cases}, output_of)
    wall = {case: runs.sample(case, lambda cost: json.loads(cost)["wall_ns"] / 1e9) for case in cases}
    ours = next(iter(wall.values())).median
    return [[f"{title}: {way}", wall[case].text(figures.seconds),
             runs.sample(case, lambda cost: json.loads(cost)["cpu_ns"] / 1e9).text(figures.seconds),
             figures.times(figures.ratio(wall[case].median, ours))] for case, way in cases.items()]


def run(bench: Bench) -> str:
    bench.defaults(duration=1, repeats=3)
    return figures.table(["Operation", "Time", "CPU, all processes", "Time over notifyd's"],
                         [row for name in COMPARISONS if bench.wants(name) for row in compare(bench, name)])
