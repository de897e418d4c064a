"""notifyd beside PostgreSQL, Redis and NATS, and the chart."""

import time
from dataclasses import dataclass

from harness import figures, load, pgbench
from harness.bench import Bench
from harness.chart import Panel, chart
from harness.figures import Sample, best, ratio, table, times, verdict
from harness.scenarios import SCENARIOS, Scenario
from harness.servers import KINDS, Programs, Server
from harness.system import hardware, pss_bytes

CONNECTING = 8192
CONNECTING_TO_POSTGRES = 1024
PGBENCH_CLIENTS = [1, 2, 4, 8, 16, 32, 64, 128]


@dataclass
class Row:
    title: str
    unit: figures.Unit
    samples: dict[str, Sample]
    lower_is_better: bool = False
    target: str = ""

    def median(self, name: str) -> float:
        return self.samples.get(name, Sample([])).median

    def lead_over(self, *peers: str) -> float:
        """How many times better notifyd is than the best of these, or of all."""
        theirs = best(map(self.median, peers or KINDS.keys() - {"notifyd"}), self.lower_is_better)
        ours = self.median("notifyd")
        return ratio(theirs, ours) if self.lower_is_better else ratio(ours, theirs)

    def cells(self, names: list[str]) -> list[str]:
        texts = (self.samples.get(name, Sample([])).text(self.unit) for name in names)
        return [self.title, *texts, times(self.lead_over())]


def traffic(bench: Bench, servers: dict[str, Server], scenario: Scenario) -> tuple[Row, Row]:
    """The result, and the server's CPU time for each delivery."""
    arguments = f"{scenario.arguments} --duration {bench.duration}"
    runs = bench.interleave(scenario.name, servers, lambda server: load.measure(server, arguments))
    row = Row(scenario.title, scenario.unit, {name: runs.sample(name, scenario.figure) for name in servers},
              lower_is_better=scenario.timed)
    if scenario.timed:
        row.target = verdict("half of Redis, below NATS", row.lead_over("Redis") / 2, row.lead_over("NATS"))
    else:
        row.target = verdict(f"{scenario.target:g}x", row.lead_over() / scenario.target)
    if scenario.name == "pipeline":
        row.target += "; " + verdict("100x PostgreSQL", row.lead_over("PostgreSQL") / 100)
    cpu = {name: runs.sample(name, load.cpu_per_delivery) for name in servers}
    return row, Row(scenario.title, figures.seconds, cpu, lower_is_better=True)


def bytes_per_listener(programs: Programs, name: str) -> float:
    """On a new server, since one that has had clients would reuse their memory."""
    first, further = (50, 200) if name == "PostgreSQL" else (1000, 8000)
    with (KINDS[name](programs) as server, load.prepared(server, f"throughput --channels {first}"),
          load.prepared(server, f"connect --clients {further} --repeats 1") as crowd):
        time.sleep(1)  # Redis trims idle clients' buffers from a timer.
        before = pss_bytes(server.pid)
        crowd.measure()
        time.sleep(1)
        return (pss_bytes(server.pid) - before) / further


def memory(bench: Bench, servers: dict[str, Server]) -> Row:
    runs = bench.interleave("memory", servers, lambda server: bytes_per_listener(bench.programs, server.name))
    row = Row("memory per further idle listener (PSS)", figures.size,
              {name: runs.sample(name, float) for name in servers}, lower_is_better=True)
    row.target = verdict("1.5 kB", ratio(1500, row.median("notifyd")))
    return row


def connecting(bench: Bench, servers: dict[str, Server]) -> list[Row]:
    def measure(clients: int, subjects: dict[str, Server]) -> Row:
        arguments = f"connect --clients {clients} --repeats 1"
        runs = bench.interleave("connect", subjects, lambda server: load.measure(server, arguments))
        return Row(f"connect and listen, {clients:,} clients one by one", figures.seconds,
                   {name: runs.sample(name, load.connect_time) for name in subjects}, lower_is_better=True)

    few = measure(CONNECTING_TO_POSTGRES, servers)
    many = measure(CONNECTING, {name: server for name, server in servers.items() if name != "PostgreSQL"})
    linear = few.median("notifyd") * CONNECTING / CONNECTING_TO_POSTGRES
    many.target = (verdict("Redis", many.lead_over("Redis")) + "; "
                   + verdict("linear within 25%", ratio(1.25 * linear, many.median("notifyd"))))
    return [few, many]


def pgbench_rows(bench: Bench, servers: dict[str, Server]) -> dict[int, Row]:
    names = bench.chosen(["PostgreSQL", "notifyd"])
    counts = [clients for clients in PGBENCH_CLIENTS if bench.wants(f"pgbench-{clients}")]
    subjects = {(name, clients): (servers[name], clients) for clients in counts for name in names}
    duration = int(bench.duration) or 1  # It takes whole seconds.
    runs = bench.interleave("pgbench", subjects,
                            lambda subject: pgbench.notifications_per_second(*subject, duration))
    rows = {clients: Row(f"pgbench, {clients} client{'s' * (clients > 1)}", figures.count,
                         {name: runs.sample((name, clients), float) for name in names}) for clients in counts}
    if most := rows.get(128):
        kept = ratio(most.median("notifyd"), runs.sample(("notifyd", 16), float).median)
        most.target = verdict("3x", most.lead_over() / 3) + "; " + verdict("no fall from 16", kept)
    return rows


def draw(rows: list[Row]) -> str:
    panels = [Panel(row.title + " (less is better)" * row.lower_is_better, row.unit,
                    {name: row.median(name) for name in KINDS}) for row in rows if row.target]
    return chart(panels, f"Rates are per second. Over loopback, with the client on the same {hardware()}.")


def run(bench: Bench) -> str:
    bench.defaults(duration=1.5, repeats=3)
    servers = bench.start_all()
    pairs = [traffic(bench, servers, scenario) for scenario in SCENARIOS if bench.wants(scenario.name)]
    rows = [row for row, _ in pairs]
    rows += [memory(bench, servers)] if bench.wants("memory") else []
    rows += connecting(bench, servers) if bench.wants("connect") else []
    scaling = pgbench_rows(bench, servers)
    rows += [scaling[128]] if 128 in scaling else []
    bench.files[".svg"] = draw(rows)

    names, sql_names = list(servers), bench.chosen(["PostgreSQL", "notifyd"])
    return (table(["Scenario", *names, "Lead over the best peer", "Target"],
                  ([*row.cells(names), row.target] for row in rows))
            + table(["Server CPU per delivery", *names, "Lead"], (cpu.cells(names) for _, cpu in pairs))
            + table(["NOTIFY a second, beside a psql that never reads", *sql_names, "Lead"],
                    (row.cells(sql_names) for row in scaling.values())))
