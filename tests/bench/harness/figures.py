"""Statistics, and how they are written. A figure that could not be measured is NaN."""

import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

Unit = Callable[[float], str]
MISSING = "-"


def _scaled(value: float, units: Sequence[tuple[float, str]]) -> str:
    """Three significant digits, in the largest unit that fits."""
    if math.isnan(value):
        return MISSING
    value = float(f"{value:.3g}")
    size, name = next((unit for unit in units if abs(value) >= unit[0]), units[-1])
    return f"{value / size:g} {name}".strip()


def count(value: float) -> str:
    return _scaled(value, [(1e6, "M"), (1e3, "k"), (1, "")])


def seconds(value: float) -> str:
    return _scaled(value, [(1, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")])


def size(value: float) -> str:
    return _scaled(value, [(1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B")])


def percent(share: float) -> str:
    return MISSING if math.isnan(share) else f"{float(f'{share * 100:.3g}'):g}%"


def times(value: float) -> str:
    """Rounded down, so that a near miss does not read as its target."""
    if not math.isfinite(value):
        return MISSING
    return f"{math.floor(value * 100) / 100:.2f}x" if value < 10 else f"{math.floor(value):,}x"


def ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator > 0 else math.nan


def best(values: Iterable[float], lower_is_better: bool = False) -> float:
    measured = [value for value in values if not math.isnan(value)]
    return (min if lower_is_better else max)(measured, default=math.nan)


def within(value: float, limit: float) -> float:
    """The margin of a figure that must not pass a limit."""
    return math.inf if value <= 0 else limit / value


def verdict(target: str, *margins: float) -> str:
    """Each margin is what was measured over what the target asks, so 1 just meets it."""
    if any(math.isnan(margin) for margin in margins):
        return f"{target}: not measured"
    return f"{target}: {'met' if min(margins) >= 1 else '**missed**'}"


@dataclass
class Sample:
    """One figure from several runs."""

    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values) if self.values else math.nan

    def text(self, unit: Unit) -> str:
        """The median, and half the range as a share of it."""
        if len(self.values) < 2 or self.median <= 0:
            return unit(self.median)
        return f"{unit(self.median)} ±{(max(self.values) - min(self.values)) / 2 / self.median:.0%}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Markdown that also lines up in a terminal. Nothing if there are no rows."""
    lines = [header, *rows]
    if len(lines) == 1:
        return ""
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    return "".join(
        "| " + " | ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) + " |\n"
        for line in lines) + "\n"
