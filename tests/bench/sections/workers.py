"""1, 2 and 8 workers, with listeners on the publishers' worker or on another."""

from harness import load
from harness.bench import Bench
from harness.figures import table
from harness.scenarios import SCENARIOS, Scenario
from harness.servers import Notifyd

LAYOUTS = {
    "1 worker": (1, "any"),
    "2, same": (2, "same"),
    "2, different": (2, "different"),
    "2, anywhere": (2, "any"),
    "8, same": (8, "same"),
    "8, different": (8, "different"),
    "8, anywhere": (8, "any"),
}
USUAL = {"pipeline", "fanout-10", "request", "latency"}  # The others run when they are named.


def row(bench: Bench, servers: dict[int, Notifyd], scenario: Scenario) -> list[str]:
    def measure(layout: tuple[int, str]) -> load.Report:
        workers, placement = layout
        return load.measure(servers[workers], f"{scenario.arguments} --duration {bench.duration} "
                                              f"--workers {workers} --placement {placement}")

    runs = bench.interleave(scenario.name, LAYOUTS, measure)
    return [scenario.title, *(runs.sample(name, scenario.figure).text(scenario.unit) for name in LAYOUTS)]


def run(bench: Bench) -> str:
    bench.defaults(duration=0.6, repeats=3)
    servers = {count: bench.start(Notifyd(bench.programs, "--workers", count)) for count in (1, 2, 8)}
    return table(["Scenario", *LAYOUTS],
                 [row(bench, servers, scenario) for scenario in SCENARIOS
                  if bench.wants(scenario.name) and (bench.choices.scenarios or scenario.name in USUAL)])
