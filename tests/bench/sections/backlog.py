"""Rates and memory while 2 GB go to a listener that has stopped reading."""

from concurrent.futures import ThreadPoolExecutor, wait

from harness import figures, load
from harness.bench import Bench
from harness.scenarios import KIBIBYTE, PIPELINE
from harness.servers import Notifyd
from harness.system import pss_bytes

LOADS = {"64-byte": f"{PIPELINE} --count 24000000", "1 KiB": f"{KIBIBYTE} --count 2000000"}


def measure(server: Notifyd, arguments: str, stuck: int) -> load.Report:
    """notifybench fails unless the stuck listener then gets everything, in order."""
    peak = 0
    with ThreadPoolExecutor() as pool, load.prepared(server, f"{arguments} --stuck {stuck}") as traffic:
        report = pool.submit(traffic.measure)
        while wait([report], timeout=0.2).not_done:
            peak = max(peak, pss_bytes(server.pid))
        return report.result() | {"peak_bytes": max(peak, pss_bytes(server.pid))}


def compare(bench: Bench, server: Notifyd, size: str) -> str:
    runs = bench.interleave("stuck", {0: 0, 1: 1}, lambda stuck: measure(server, LOADS[size], stuck))
    rates = [runs.sample(stuck, load.rate) for stuck in (0, 1)]
    memory = [runs.sample(stuck, lambda report: report["peak_bytes"]) for stuck in (0, 1)]
    kept = figures.ratio(rates[1].median, rates[0].median)
    catching_up = runs.sample(1, lambda report: report["caught_up_per_second"])
    return figures.table([f"2 GB in {size} payloads", "No stuck listener", "One", "Target"], [
        ["deliveries a second to a healthy listener", *(rate.text(figures.count) for rate in rates),
         figures.verdict(f"half (kept {figures.percent(kept)})", 2 * kept)],
        ["the daemon's peak memory (PSS)", *(peak.text(figures.size) for peak in memory), ""],
        ["deliveries a second once it reads again", "", catching_up.text(figures.count), ""],
    ])


def run(bench: Bench) -> str:
    if not bench.wants("stuck"):
        return ""
    bench.defaults(duration=0, repeats=3)
    bench.duration = 0  # The runs end by count.
    server = bench.start(Notifyd(bench.programs))
    return "".join(compare(bench, server, size) for size in LOADS)
