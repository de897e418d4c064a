"""The command line, and the page that the results go to."""

import argparse
import contextlib
import importlib
import os
import pkgutil
import resource
import signal
import sys
from pathlib import Path

import sections
from harness.bench import Bench, Choices
from harness.servers import KINDS, Programs
from harness.system import ROOT, Failure, hardware

SECTIONS = {module.name: importlib.import_module(f"sections.{module.name}")
            for module in sorted(pkgutil.iter_modules(sections.__path__), key=lambda it: it.name != "peers")}


def parse_arguments() -> argparse.Namespace:
    summaries = (f"  {name:<11} {str(module.__doc__).splitlines()[0]}" for name, module in SECTIONS.items())
    parser = argparse.ArgumentParser(
        prog="./dev bench", description="Runs benchmarks on loopback, and writes the results to the docs.",
        epilog="sections:\n" + "\n".join(summaries), formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="default: all")
    add("--scenarios", type=lambda text: text.split(","), default=[], metavar="A,B*",
        help="only these rows; a name that matches none lists them")
    add("--servers", type=lambda text: text.lower().split(","), default=[], metavar="A,B",
        help="only these of " + ", ".join(KINDS).lower())
    add("--duration", type=float, help="seconds for each run")
    add("--repeats", type=int, help="runs for each figure")
    add("--seed", type=int, default=1, help="for the random shapes")
    add("--print", action="store_true", help="write nothing; implied by --scenarios and --servers")
    add("--bin", type=Path, default=ROOT / "build/release/bin", help="folder of notifyd and its tools")
    add("--peers", type=Path, default=os.environ.get("NOTIFYD_BENCH_PEERS"),
        help="folder to search first for the other servers; default $NOTIFYD_BENCH_PEERS")
    add("--page", type=Path, default=ROOT / "docs/performance.md", help="the page to update")
    arguments = parser.parse_intermixed_args()
    for given, known in (arguments.sections, list(SECTIONS)), (arguments.servers, [*map(str.lower, KINDS)]):
        if unknown := [name for name in given if name not in known]:
            parser.error(f"{unknown[0]} is not one of {', '.join(known)}")
    if arguments.peers and not arguments.peers.is_dir():
        parser.error(f"{arguments.peers} is not a folder")
    if any(value is not None and value <= 0 for value in (arguments.duration, arguments.repeats)):
        parser.error("--duration and --repeats must be above 0")
    return arguments


def update_page(page: Path, name: str, text: str) -> None:
    """Replaces what is between the section's markers, or adds them at the end."""
    start, end = f"<!-- bench:{name} -->\n", f"<!-- /bench:{name} -->\n"
    old = page.read_text() if page.exists() else "# Performance\n"
    if start not in old:
        old += f"\n## {name.capitalize()}\n\n{start}{end}"
    before, _, rest = old.partition(start)
    if end not in rest:
        raise Failure(f"{page} lacks the line {end.strip()}")
    page.write_text(before + start + text + end + rest.partition(end)[2])


def footnote(name: str, bench: Bench) -> str:
    runs = f"medians of {bench.repeats} runs, ± half their range" if bench.repeats > 1 else "one run"
    length = f"timed runs last {bench.duration:g} s" if bench.duration else ""
    facts = [runs, length, ", ".join(bench.versions.values()), hardware()]
    failures = "".join(f"\nFailed: {' '.join(failure.split())}\n" for failure in bench.failures)
    return f"`./dev bench {name}`: {'; '.join(filter(None, facts))}.\n{failures}"


def run_section(name: str, arguments: argparse.Namespace) -> bool:
    print(f"{name}:", file=sys.stderr)
    choices = Choices(Programs(arguments.bin.absolute(), arguments.peers), arguments.scenarios,
                      arguments.servers, arguments.duration, arguments.repeats, arguments.seed)
    with contextlib.ExitStack() as stack:
        bench = Bench(choices, stack)
        tables = SECTIONS[name].run(bench)
    if not tables:
        print("  nothing chosen; its scenarios are", ", ".join(bench.offered), file=sys.stderr)
        return len(arguments.sections) != 1
    text = tables + footnote(name, bench)
    print(f"## {name}\n\n{text}", flush=True)
    if not (arguments.print or arguments.scenarios or arguments.servers):
        update_page(arguments.page, name, text)
        for suffix, content in bench.files.items():
            arguments.page.with_suffix(suffix).write_text(content)
    return not bench.failures


def main() -> int:
    arguments = parse_arguments()
    # The user's own settings must neither change the servers nor aim a client elsewhere.
    for variable in [name for name in os.environ if name.startswith(("NOTIFYD_", "PG"))]:
        del os.environ[variable]
    most_descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_descriptors, most_descriptors))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status = 0
    for name in arguments.sections or SECTIONS:
        try:
            status |= not run_section(name, arguments)
        except (Failure, OSError) as failure:
            print(f"  FAILED: {failure}", file=sys.stderr)
            status = 1
        except KeyboardInterrupt:
            return 130
    return status
