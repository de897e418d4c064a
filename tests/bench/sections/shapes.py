"""Seeded random shapes of traffic beside Redis and NATS, the worst ratio first."""

import math
import random
from typing import Any

from harness import figures, load
from harness.bench import Bench
from harness.servers import Server

Shape = dict[str, Any]

# Each is forced on one shape, so that no seed misses it. All else is drawn.
TRAITS: dict[str, Shape] = {
    "empty": {"payload": 0, "batch": 1},
    "large": {"payload": 64 << 10},
    "largest": {"payload": 1 << 20},
    "json": {"payload": 400, "payload-kind": "json", "mode": "simple"},
    "uneven": {"channels": 500, "channels-per-listener": 1, "skew": 1.2},
    "wide-listeners": {"channels": 1000, "channels-per-listener": 500},
    "many-channels": {"channels": 100_000, "channels-per-listener": 1000},
    "transactions": {"batch": 1000, "payload": 64},
    "churn": {"churn": 8},
    "free-1": {},
    "free-2": {},
    "free-3": {},
}
BYTES_IN_FLIGHT = 4 << 20  # Far below where Redis and NATS cut a listener off.


def draw(generator: random.Random, trait: Shape) -> Shape:
    def spread(least: int, most: int) -> int:
        return round(math.exp(generator.uniform(math.log(least), math.log(most))))

    shape: Shape = {
        "publishers": spread(1, 32), "window": spread(1, 1024),
        "batch": generator.choice([1, 1, spread(2, 100)]),
        "mode": generator.choice(["simple", "prepared"]), "payload": spread(8, 8192),
        "payload-kind": generator.choice(["plain", "json"]), "channels": spread(1, 2000),
        "channels-per-listener": generator.choice([1, spread(1, 100)]), "skew": generator.choice([0, 1]),
        "listeners": spread(1, 30), "churn": generator.choice([0, 0, 0, 2]),
    } | trait

    def cap(name: str, most: int) -> None:
        shape[name] = max(1, min(shape[name], most))

    room = BYTES_IN_FLIGHT // (shape["payload"] + 32)
    for name in "batch", "publishers", "window":
        cap(name, room)
        room //= shape[name]
    cap("channels-per-listener", shape["channels"])
    groups = math.ceil(shape["channels"] / shape["channels-per-listener"])
    cap("listeners", min(2000 // groups, 100_000 // shape["channels"]))
    if shape["payload"] < 100:
        shape["payload-kind"] = "plain"
    return shape


def arguments_of(shape: Shape) -> str:
    defaults = {"batch": 1, "mode": "simple", "payload-kind": "plain", "channels": 1,
                "channels-per-listener": 1, "skew": 0, "listeners": 1, "churn": 0}
    return " ".join(f"--{name} {value}" for name, value in shape.items() if defaults.get(name) != value)


def compare(bench: Bench, servers: dict[str, Server], name: str) -> tuple[float, list[str]]:
    arguments = arguments_of(draw(random.Random(f"{bench.choices.seed} {name}"), TRAITS[name]))
    command = f"throughput {arguments} --duration {bench.duration}"
    runs = bench.interleave(name, servers, lambda server: load.measure(server, command))
    peers = figures.best(runs.sample(peer, load.rate).median for peer in ("Redis", "NATS"))
    lead = figures.ratio(runs.sample("notifyd", load.rate).median, peers)
    rates = (runs.sample(server, load.rate).text(figures.count) for server in servers)
    return 0 if math.isnan(lead) else lead, [f"{name}: `{arguments}`", *rates, figures.times(lead)]


def run(bench: Bench) -> str:
    bench.defaults(duration=0.4, repeats=3)
    servers = bench.start_all(["Redis", "NATS", "notifyd"])
    rows = sorted(compare(bench, servers, name) for name in TRAITS if bench.wants(name))
    return figures.table([f"`notifybench throughput`, seed {bench.choices.seed}", *servers, "Lead"],
                         (cells for _, cells in rows))
