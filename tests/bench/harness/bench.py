"""What a section is given: the user's choices, servers, and interleaved runs."""

import contextlib
import fnmatch
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from harness.figures import Sample
from harness.servers import KINDS, Programs, Server
from harness.system import Failure

Key = TypeVar("Key", bound=Hashable)
Subject = TypeVar("Subject")
Result = TypeVar("Result")
AnyServer = TypeVar("AnyServer", bound=Server)


@dataclass
class Choices:
    programs: Programs
    scenarios: list[str]
    servers: list[str]
    duration: float | None
    repeats: int | None
    seed: int


@dataclass
class Runs(Generic[Key, Result]):
    results: dict[Key, list[Result]]

    def sample(self, key: Key, figure: Callable[[Result], Any]) -> Sample:
        """Empty for a subject that was left out, or failed."""
        return Sample([float(figure(result)) for result in self.results.get(key, [])])


@dataclass
class Bench:
    """One section's run. Servers that it starts end with it."""

    choices: Choices
    stack: contextlib.ExitStack
    duration: float = 1
    repeats: int = 3
    offered: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # To write beside the page, by suffix.

    @property
    def programs(self) -> Programs:
        return self.choices.programs

    def defaults(self, duration: float, repeats: int) -> None:
        self.duration = self.choices.duration or duration
        self.repeats = self.choices.repeats or repeats

    def wants(self, scenario: str) -> bool:
        self.offered.append(scenario)
        return any(fnmatch.fnmatch(scenario, pattern) for pattern in self.choices.scenarios or ["*"])

    def chosen(self, names: Iterable[str] = KINDS) -> list[str]:
        return [name for name in names if not self.choices.servers or name.lower() in self.choices.servers]

    def start(self, server: AnyServer) -> AnyServer:
        self.versions[server.name] = server.version()
        self.stack.enter_context(server)
        return server

    def start_all(self, names: Iterable[str] = KINDS) -> dict[str, Server]:
        return {name: self.start(KINDS[name](self.programs)) for name in self.chosen(names)}

    def interleave(self, title: str, subjects: Mapping[Key, Subject],
                   measure: Callable[[Subject], Result]) -> Runs[Key, Result]:
        """Subjects take turns, so that drift falls on all alike. One failure voids a subject."""
        results: dict[Key, list[Result]] = {key: [] for key in subjects}
        for repeat in range(self.repeats if subjects else 0):
            print(f"  {title}: run {repeat + 1} of {self.repeats}", file=sys.stderr)
            for key in list(results):
                try:
                    results[key].append(measure(subjects[key]))
                except Failure as failure:
                    self.failures.append(f"{title}: {failure}")
                    print(f"  FAILED: {failure}", file=sys.stderr)
                    del results[key]
        return Runs(results)
