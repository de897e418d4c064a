"""The standard shapes of traffic, as notifybench's arguments."""

from dataclasses import dataclass

from harness import figures, load


@dataclass(frozen=True)
class Scenario:
    name: str
    title: str
    arguments: str
    target: float  # Times the best peer.

    @property
    def timed(self) -> bool:
        return self.arguments.startswith("latency")

    @property
    def unit(self) -> figures.Unit:
        return figures.seconds if self.timed else figures.count

    def figure(self, report: load.Report) -> float:
        return load.median_latency(report) if self.timed else load.rate(report)


PIPELINE = "throughput --publishers 4 --window 256"
KIBIBYTE = "throughput --publishers 4 --window 64 --payload 1024"

SCENARIOS = [
    Scenario("pipeline", "pipeline: 4 publishers, 256 in flight each", PIPELINE, 3),
    Scenario("prepared", "the same through a prepared pg_notify", f"{PIPELINE} --mode prepared", 2),
    Scenario("1kib", "pipeline: 1 KiB payloads, 64 in flight each", KIBIBYTE, 2),
    Scenario("fanout-10", "fan-out to 10 listeners, 256 in flight",
             "throughput --publishers 1 --window 256 --listeners 10", 2),
    Scenario("fanout-1000", "fan-out to 1,000 listeners, 64 in flight",
             "throughput --publishers 1 --window 64 --listeners 1000", 2),
    Scenario("channels-1000", "1,000 channels, 4 x 2,000 in flight",
             "throughput --publishers 4 --window 2000 --channels 1000", 2),
    Scenario("request", "request: 64 publishers, 1 in flight each",
             "throughput --publishers 64 --window 1", 1),
    Scenario("idle-1000", "4 such publishers beside 1,000 idle listeners",
             "throughput --publishers 4 --window 1 --idle 1000", 1),
    Scenario("latency", "latency, publish to receipt, median", "latency --ping", 1),
]
