"""Draws the chart of docs/benchmarks.md from that page's own tables: `python -m bench.chart`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

from bench.targets import OURS

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
PICTURE = PAGE.parent / "pictures" / "benchmarks.svg"
_VERDICT = re.compile(r"\| ([\d.]+) \(([\d.]+) to ([\d.]+)\) \| >= ([\d.]+) x (.+?) \|")


class Row(NamedTuple):
    case: str
    peer: str
    median: float
    lowest: float
    highest: float
    target: float


def rows(page: str) -> Iterator[Row]:
    """Yields, for each case whose first contender meets peers, the closest of them."""
    closest: dict[str, Row] = {}
    case = contender = first = ""
    for line in page.splitlines():
        if line.startswith("|") and line.count("|") > 3:
            cells = [cell.strip() for cell in line.split("|")]
            case, contender = cells[1] or case, cells[2] or contender
            first = contender if cells[1] else first
        if (found := _VERDICT.search(line)) and contender == first and OURS not in found[5]:
            row = Row(case, found[5], *map(float, found.group(1, 2, 3, 4)))
            closest[case] = min(row, closest.get(case, row), key=lambda r: r.median)
    yield from closest.values()


def draw(shown: list[Row]) -> Figure:
    figure = Figure(figsize=(9, 1 + 0.27 * len(shown)), layout="constrained")
    axes = figure.subplots()
    for y, row in enumerate(shown):
        colour = "#1b6ca8" if row.median >= row.target else "#d1701c"
        axes.barh(y, row.median - 1, 0.65, left=1, color=colour)
        axes.plot([row.lowest, row.highest], [y, y], color="black", linewidth=0.7)
        axes.plot(row.target, y, "|", color="black", markersize=12)
        label = f"  {row.median:.3g} x {row.peer}"
        axes.text(max(row.highest, row.target), y, label, va="center", fontsize=8)
    axes.set_xscale("log")
    axes.set_xlim(0.8 * min(row.lowest for row in shown), 12 * max(row.highest for row in shown))
    ticks = [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set_yticks(range(len(shown)), [row.case for row in shown], fontsize=9)
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.set_xlabel("Speed over the fastest peer's. Line: spread. Tick: target. Orange: missed.")
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    # With these, the same figures give the same file.
    matplotlib.rcParams.update({"svg.hashsalt": "", "svg.fonttype": "none"})
    PICTURE.parent.mkdir(exist_ok=True)
    draw(list(rows(PAGE.read_text()))).savefig(PICTURE, metadata={"Date": None})


if __name__ == "__main__":
    main()
