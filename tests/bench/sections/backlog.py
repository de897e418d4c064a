"""Rates and memory while 2 GB go to a listener that has stopped reading."""

from concurrent.futures import ThreadPoolExecutor, wait

from harness import figures, load
from harness.bench import Bench
from harness.scenarios import KIBIBYTE
from harness.servers import Notifyd
from harness.system import pss_bytes

NOTIFICATIONS = 2_000_000  # Of 1 KiB.


def measure(server: Notifyd, stuck: int) -> load.Report:
    """notifybench fails unless the stuck listener then gets everything, in order."""
    peak = 0
    with ThreadPoolExecutor() as pool, load.prepared(
            server, f"{KIBIBYTE} --count {NOTIFICATIONS} --stuck {stuck}") as traffic:
        report = pool.submit(traffic.measure)
        while wait([report], timeout=0.2).not_done:
            peak = max(peak, pss_bytes(server.pid))
        return report.result() | {"peak_bytes": max(peak, pss_bytes(server.pid))}


def run(bench: Bench) -> str:
    if not bench.wants("stuck"):
        return ""
    bench.defaults(duration=0, repeats=3)
    bench.duration = 0  # The runs end by count.
    server = bench.start(Notifyd(bench.programs))
    runs = bench.interleave("stuck", {0: 0, 1: 1}, lambda stuck: measure(server, stuck))
    rates = [runs.sample(stuck, load.rate) for stuck in (0, 1)]
    memory = [runs.sample(stuck, lambda report: report["peak_bytes"]) for stuck in (0, 1)]
    kept = figures.ratio(rates[1].median, rates[0].median)
    catching_up = runs.sample(1, lambda report: report["caught_up_per_second"])
    return figures.table(["2 GB in 1 KiB payloads", "No stuck listener", "One", "Target"], [
        ["deliveries a second to a healthy listener", *(rate.text(figures.count) for rate in rates),
         figures.verdict(f"half (kept {figures.percent(kept)})", 2 * kept)],
        ["the daemon's peak memory (PSS)", *(peak.text(figures.size) for peak in memory), ""],
        ["deliveries a second once it reads again", "", catching_up.text(figures.count), ""],
    ])
