"""What each feature costs: protocol forms, TLS, logins, extensions and administration."""

from collections.abc import Callable

from harness import administration, credentials, load
from harness.bench import Bench
from harness.figures import Sample, Unit, count, ratio, seconds, table, times, verdict
from harness.scenarios import PIPELINE
from harness.servers import Notifyd, Postgres, SqlServer

Rows = list[list[str]]
LOGINS = 300
REPLAYED = 400_000  # Fits the default queue's history.
LIVE_STALL_S = 0.1


def row(title: str, ours: Sample, baseline: Sample, least: float | None, unit: Unit = count) -> list[str]:
    share = ratio(ours.median, baseline.median)
    return [title, ours.text(unit), baseline.text(unit), times(share),
            verdict(f"{least:.2g}x", share / least) if least else ""]


def variants(title: str, ours: str, baseline: str, least: float | None) -> Callable[[Bench, Notifyd], Rows]:
    """Two sets of further arguments for the pipeline scenario."""
    def compare(bench: Bench, server: Notifyd) -> Rows:
        runs = bench.interleave(title, {ours: ours, baseline: baseline}, lambda arguments: load.measure(
            server, f"{PIPELINE} --duration {bench.duration} {arguments}"))
        return [row(title, runs.sample(ours, load.rate), runs.sample(baseline, load.rate), least)]

    return compare


def tls(bench: Bench, _: Notifyd) -> Rows:
    server = Notifyd(bench.programs)
    server.config_path.write_text(credentials.tls_settings(server.folder))
    with server:
        runs = bench.interleave("tls", {True: "require", False: "disable"}, lambda mode: load.measure(
            server, f"{PIPELINE} --duration {bench.duration}", server.url_for(sslmode=mode)))
    return [row("TLS against plain", runs.sample(True, load.rate), runs.sample(False, load.rate), 1 / 3)]


def scram(bench: Bench, _: Notifyd) -> Rows:
    password, verifier = credentials.cheap_password()
    config = f'[[user]]\nname = "secured"\npassword = "{verifier}"\n'
    with Notifyd(bench.programs, config=config) as ours, Postgres(bench.programs) as theirs:
        bench.versions[theirs.name] = theirs.version()
        theirs.sql(f"CREATE ROLE secured LOGIN PASSWORD '{verifier}'")
        servers: dict[str, SqlServer] = {"ours": ours, "theirs": theirs}
        runs = bench.interleave("scram", servers, lambda server: load.measure(
            server, f"connect --clients {LOGINS} --repeats 1", server.url_for(f"secured:{password}")))
    rates = [runs.sample(key, lambda report: LOGINS / load.connect_time(report)) for key in servers]
    per_cpu = [runs.sample(key, lambda report: LOGINS / report["server_cpu_seconds"]) for key in servers]
    return [row("SCRAM logins, one by one, against PostgreSQL", rates[0], rates[1], 5),
            row("the same per second of server CPU", per_cpu[0], per_cpu[1], 5)]


def replay(bench: Bench, server: Notifyd) -> Rows:
    arguments = f"{PIPELINE} --count {REPLAYED} --resuming 1"
    runs = bench.interleave("replay", {"": server}, lambda server: load.measure(server, arguments))
    replayed = runs.sample("", lambda report: report["caught_up_per_second"])
    return [row("replay against live delivery", replayed, runs.sample("", load.rate), 1)]


def resuming_at_once(bench: Bench, server: Notifyd) -> Rows:
    def measure(resume: bool) -> float:
        with (load.prepared(server, "throughput --count 10000 --resuming 1000") as crowd,
              administration.live_traffic(server, 2 * bench.duration) as live):
            if resume:
                crowd.measure()
            return load.latency(live.report(), "max")

    runs = bench.interleave("resume-1000", {True: True, False: False}, measure)
    during = runs.sample(True, float)
    cells = row("longest live latency while 1,000 listeners replay 10,000 each, against none",
                during, runs.sample(False, float), None, seconds)
    return [[*cells[:-1], verdict(seconds(LIVE_STALL_S), ratio(LIVE_STALL_S, during.median))]]


COMPARISONS: dict[str, Callable[[Bench, Notifyd], Rows]] = {
    "unprepared": variants("unprepared Parse/Bind/Execute against simple", "--mode unprepared", "", 0.5),
    "tls": tls,
    "scram": scram,
    "positions": variants("positions on against off", "--positions", "", 0.5),
    "replay": replay,
    "resume-1000": resuming_at_once,
    "prefixes": variants("100,000 prefixes against 10", "--prefixes 100000", "--prefixes 10", None),
}


def run(bench: Bench) -> str:
    bench.defaults(duration=0.7, repeats=3)
    server = bench.start(Notifyd(bench.programs))
    compared = [cells for name, compare in COMPARISONS.items() if bench.wants(name)
                for cells in compare(bench, server)]
    timed = [cells for name, measure in administration.TIMINGS.items() if bench.wants(name)
             for cells in measure(bench, server)]
    return (table(["Rates a second, unless stated", "With it", "Baseline", "Ratio", "Target"], compared)
            + table(["Administration", "Time", "Target"], timed))
