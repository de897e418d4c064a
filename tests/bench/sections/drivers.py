"""psycopg, asyncpg, node-postgres and JDBC, each beside PostgreSQL."""

import os

from harness import figures
from harness.bench import Bench
from harness.servers import Server
from harness.system import ROOT, Command, output_of

FOLDER = ROOT / "tests/bench/drivers"
NODE_PACKAGES = ROOT / "tests/drivers/node"

# Each publishes one awaited call at a time, checks what its listener got, and prints the rate.
DRIVERS: dict[str, Command] = {
    "psycopg": ["/usr/bin/python3", FOLDER / "with_psycopg.py"],
    "asyncpg": ["/usr/bin/python3", FOLDER / "with_asyncpg.py"],
    "node-postgres": ["node", FOLDER / "with_pg.js"],
    "jdbc": ["java", "-cp", "/usr/share/java/postgresql.jar", FOLDER / "WithJdbc.java"],
}


def compare(bench: Bench, servers: dict[str, Server], driver: str) -> list[str]:
    if driver == "node-postgres" and not (NODE_PACKAGES / "node_modules").exists():
        output_of(["npm", "install", "--no-package-lock", "--ignore-scripts"], cwd=NODE_PACKAGES)
    environment = os.environ | {"NODE_PATH": str(NODE_PACKAGES / "node_modules")}
    runs = bench.interleave(driver, servers, lambda server: output_of(
        [*DRIVERS[driver], server.port, bench.duration], env=environment))
    lead = figures.ratio(runs.sample("notifyd", float).median, runs.sample("PostgreSQL", float).median)
    return [driver, *(runs.sample(name, float).text(figures.count) for name in servers), figures.times(lead)]


def run(bench: Bench) -> str:
    bench.defaults(duration=2, repeats=3)
    servers = bench.start_all(["PostgreSQL", "notifyd"])
    return figures.table(["Awaited `pg_notify` calls a second, with a listener", *servers, "Lead"],
                         [compare(bench, servers, driver) for driver in DRIVERS if bench.wants(driver)])
