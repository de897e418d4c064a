"""Listeners behind the relay against listeners on PostgreSQL, and commits with each way to notify."""

import urllib.parse
from collections.abc import Callable

from harness import figures, load
from harness.bench import Bench
from harness.servers import Notifyd, Postgres, SqlServer
from harness.system import ROOT, output_of, wait_until

FAN_OUT = "throughput --publishers 1 --window 64 --listeners 1000"
WRITERS = "throughput --publishers 32 --window 1 --mode prepared"

# notifybench calls pg_notify. Each schema hides it behind a function that inserts a row first.
WAYS = {
    "notify": ("`pg_notify`, `listen` mode", "PERFORM pg_catalog.pg_notify($1, $2);"),
    "wal": ("`notifyd_notify`, `wal` mode", "PERFORM public.notifyd_notify($1, $2);"),
    "neither": ("no notification", ""),
}


def relay_of(bench: Bench, postgres: Postgres, mode: str) -> Notifyd:
    config = f'[[relay]]\ndatabase = "postgres"\nupstream = "{postgres.url}"\nmode = "{mode}"\n'
    server = Notifyd(bench.programs, config=config)
    bench.versions[server.name] = server.version()
    return server


def through(relay: Notifyd, arguments: str, publish_url: str) -> load.Report:
    wait_until(lambda: relay.control("status")["state"] == "running", "the relay to connect")
    return load.measure(relay, f"{arguments} --publish-to {publish_url}")


def compare_listeners(bench: Bench) -> str:
    rows = []
    with Postgres(bench.programs) as postgres, relay_of(bench, postgres, "listen") as relay:
        bench.versions[postgres.name] = postgres.version()

        def both(title: str, arguments: str, figure: Callable[[load.Report], float]) -> list[figures.Sample]:
            arguments += f" --duration {bench.duration}"
            subjects: dict[str, SqlServer] = {"direct": postgres, "relayed": relay}
            runs = bench.interleave(title, subjects, lambda server: (
                through(relay, arguments, postgres.url) if server is relay
                else load.measure(server, arguments)))
            return [runs.sample(key, figure) for key in subjects]

        if bench.wants("fanout-1000"):
            direct, relayed = both("fanout-1000", FAN_OUT, load.rate)
            gain = figures.ratio(relayed.median, direct.median)
            rows.append(["deliveries a second to 1,000 listeners", direct.text(figures.count),
                         relayed.text(figures.count),
                         figures.verdict(f"20x (got {figures.times(gain)})", gain / 20)])
        if bench.wants("latency"):
            direct, relayed = both("latency", "latency --ping", load.median_latency)
            added = relayed.median - direct.median
            rows.append(["latency to one listener, median", direct.text(figures.seconds),
                         relayed.text(figures.seconds),
                         figures.verdict(f"adds under 1 ms ({figures.seconds(added)})",
                                         figures.within(added, 1e-3))])
    return figures.table(["Publishing to PostgreSQL", "Listening there", "Through the relay", "Target"], rows)


def prepare_writers(bench: Bench, postgres: Postgres) -> None:
    output_of([bench.programs.find("psql"), "-Xqf", ROOT / "daemon/relay/relay.sql", postgres.url])
    postgres.sql("CREATE TABLE events (payload text)")
    for schema, (_, call) in WAYS.items():
        postgres.sql(f"CREATE SCHEMA {schema}; CREATE FUNCTION {schema}.pg_notify(text, text) RETURNS void "
                     f"LANGUAGE plpgsql AS 'BEGIN INSERT INTO public.events VALUES ($2); {call} END'")


def measure_writers(bench: Bench, postgres: Postgres, way: str) -> load.Report:
    """Each run has a relay of its own, since an idle one in wal mode would still decode the others' WAL."""
    postgres.sql("TRUNCATE events")
    url = f"{postgres.url}&options={urllib.parse.quote(f'-csearch_path={way},pg_catalog')}"
    arguments = f"{WRITERS} --duration {bench.duration}"
    if way == "neither":
        return load.measure(postgres, f"{arguments} --listeners 0", url)
    with relay_of(bench, postgres, "wal" if way == "wal" else "listen") as relay:
        return through(relay, arguments, url)


def compare_writers(bench: Bench) -> str:
    postgres = bench.start(
        Postgres(bench.programs, "--fsync=on", "--synchronous_commit=on", "--wal_level=logical"))
    prepare_writers(bench, postgres)
    runs = bench.interleave("writers", {way: way for way in WAYS},
                            lambda way: measure_writers(bench, postgres, way))
    rates = {way: runs.sample(way, lambda report: report["sent"] / report["seconds"]) for way in WAYS}
    gain = figures.ratio(rates["wal"].median, rates["notify"].median)
    verdicts = {"wal": figures.verdict(f"3x (got {figures.times(gain)})", gain / 3)}
    return figures.table(
        ["32 writers insert a row, fsync on", "Commits a second", "Target"],
        [[title, rates[way].text(figures.count), verdicts.get(way, "")] for way, (title, _) in WAYS.items()])


def run(bench: Bench) -> str:
    bench.defaults(duration=3, repeats=3)
    return compare_listeners(bench) + (compare_writers(bench) if bench.wants("writers") else "")
