"""Bar charts as SVG."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from harness.figures import Unit

COLOURS = {"notifyd": "#d9480f", "Redis": "#868e96", "NATS": "#868e96", "PostgreSQL": "#868e96"}
COLUMNS = 2
PANEL_WIDTH, PANEL_HEIGHT = 430, 112
LABEL_WIDTH, LONGEST_BAR, BAR_PITCH = 80, 260, 18
MARGIN = 16


@dataclass
class Panel:
    title: str
    unit: Unit
    values: Mapping[str, float]


def _draw(panel: Panel) -> str:
    values = {name: panel.values[name] for name in COLOURS if panel.values.get(name, 0) > 0}
    parts = [f'<text y="12" font-weight="bold">{escape(panel.title)}</text>']
    for row, (name, value) in enumerate(values.items()):
        top = 22 + row * BAR_PITCH
        width = max(1, LONGEST_BAR * value / max(values.values()))
        parts += [
            f'<text y="{top + 11}">{name}</text>',
            f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width:.1f}" height="13" fill="{COLOURS[name]}"/>',
            f'<text x="{LABEL_WIDTH + width + 6:.1f}" y="{top + 11}">{panel.unit(value)}</text>']
    return "\n".join(parts)


def chart(panels: Sequence[Panel], caption: str) -> str:
    """Each panel has a linear scale of its own, from zero."""
    width = COLUMNS * PANEL_WIDTH + 2 * MARGIN
    height = -(-len(panels) // COLUMNS) * PANEL_HEIGHT + 2 * MARGIN + 12
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
             f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12" fill="#212529">',
             f"<title>{escape(caption)}</title>", f'<rect width="{width}" height="{height}" fill="#fff"/>']
    for index, panel in enumerate(panels):
        row, column = divmod(index, COLUMNS)
        left, top = MARGIN + column * PANEL_WIDTH, MARGIN + row * PANEL_HEIGHT
        parts += [f'<g transform="translate({left} {top})">', _draw(panel), "</g>"]
    parts.append(f'<text x="{MARGIN}" y="{height - MARGIN}" fill="#495057">{escape(caption)}</text>')
    return "\n".join([*parts, "</svg>\n"])
