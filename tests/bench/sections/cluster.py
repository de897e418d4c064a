"""From one node to another through JetStream, beside core NATS and a single node."""

from harness import figures, load
from harness.bench import Bench
from harness.figures import ratio, table, verdict, within
from harness.scenarios import KIBIBYTE, PIPELINE, SCENARIOS, Scenario
from harness.servers import Nats, Notifyd, Server
from harness.system import wait_until

# Nodes leave out what a payload shares with the start of the one before, which in the usual scenarios is
# nearly all of it. These two are the other extreme.
VARIED = [
    Scenario("varied", "pipeline, with payloads that share no start", f"{PIPELINE} --payload-kind varied", 1),
    Scenario("1kib-varied", "the same with 1 KiB payloads", f"{KIBIBYTE} --payload-kind varied", 1),
]
USUAL = {"pipeline", "1kib", "latency", "varied", "1kib-varied"}  # The others run when they are named.
STORAGES = ("file", "memory")


def has_peer(node: Notifyd) -> bool:
    detail = node.control("status")["helpers"][0]["detail"]
    return bool(detail and detail["peers"])


def start_pair(bench: Bench, storage: str) -> tuple[Notifyd, Notifyd]:
    nats = bench.start(Nats(bench.programs, "--jetstream", "--store_dir", "."))
    config = f'[cluster]\nnats = "{nats.url}"\nstorage = "{storage}"\nretention_bytes = "256MB"\n'
    first, second = (bench.start(Notifyd(bench.programs, "--workers", 1, config=config)) for _ in range(2))
    wait_until(lambda: has_peer(first) and has_peer(second), "the nodes to meet")
    return first, second


def row(bench: Bench, routes: dict[str, tuple[Server, Server]], scenario: Scenario) -> list[str]:
    def measure(route: tuple[Server, Server]) -> load.Report:
        source, sink = route
        across = "" if source is sink else f"--publish-to {source.url}"
        return load.measure(sink, f"{scenario.arguments} --duration {bench.duration} {across}")

    runs = bench.interleave(scenario.name, routes, measure)
    samples = {name: runs.sample(name, scenario.figure) for name in routes}
    across = samples["Two nodes, file"].median
    if scenario.timed:
        added = across - samples["One node"].median
        target = verdict(f"adds {figures.seconds(added)}; under 1 ms", within(added, 0.001))
    else:
        lead = ratio(across, samples["Core NATS"].median)
        target = verdict(f"{figures.times(lead)} core NATS; 1x", lead)
    return [scenario.title, *(sample.text(scenario.unit) for sample in samples.values()), target]


def run(bench: Bench) -> str:
    bench.defaults(duration=1, repeats=3)
    core, alone = bench.start(Nats(bench.programs)), bench.start(Notifyd(bench.programs, "--workers", 1))
    routes: dict[str, tuple[Server, Server]] = {"Core NATS": (core, core), "One node": (alone, alone)}
    routes |= {f"Two nodes, {storage}": start_pair(bench, storage) for storage in STORAGES}
    return table(["Scenario", *routes, "Target, with file storage"],
                 [row(bench, routes, scenario) for scenario in SCENARIOS + VARIED
                  if bench.wants(scenario.name) and (bench.choices.scenarios or scenario.name in USUAL)])
