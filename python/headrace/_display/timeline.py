"""A trace as a picture: a row for each stage, and one for the training step."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

_STAGE, _STEP, _WAIT = "#3b78b5", "#2f9461", "#f3b9b0"
_TRACK, _INK, _FAINT = "#f2f4f6", "#1f2933", "#66727f"

# Over the defaults, since a user's settings could send names to TeX or mathtext.
STYLE = {
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": _INK,
    "legend.fontsize": 8.5,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.handlelength": 1,
    "svg.fonttype": "none",
    "svg.hashsalt": "headrace",
}

# In inches.
_WIDTH, _ROW, _LANE, _GAP = 9.0, 0.24, 0.11, 0.09
_LEFT, _RIGHT, _ABOVE, _BELOW = 2.3, 0.95, 0.32, 0.32
# Beyond these, bars would blur, so a row shows how many workers were busy in each of _BINS.
_MOST_BARS, _MOST_LANES, _BINS = 250, 16, 300
_LONGEST_NAME = 30

Spans = NDArray[np.float64]  # A start and a length in each row, in seconds and in order.


class _Row(NamedTuple):
    name: str
    lanes: list[Spans]

    @property
    def height(self) -> float:
        return max(_ROW, _LANE * min(len(self.lanes), 8))

    @property
    def busy(self) -> float:
        return sum(float(lane[:, 1].sum()) for lane in self.lanes)


def draw(trace: dict[str, Any], path: str, form: str, seconds: tuple[float, float] | None) -> None:
    *stages, waits, steps = rows = _rows(trace["traceEvents"])
    lanes = [lane for row in rows for lane in row.lanes]
    first = min((lane[0, 0] for lane in lanes), default=0.0)
    last = max((lane[-1].sum() for lane in lanes), default=first + 0.001)
    # A run that has lost nothing is drawn from its start.
    limits = seconds or (first if trace["otherData"]["dropped_seconds"] else 0.0, last)

    with matplotlib.style.context(["default", STYLE]):
        figure, axes = _frame(sum(row.height + _GAP for row in [*stages, steps]), limits)
        top = 0.0
        for row in [*stages, steps]:
            axes.axhspan(top, top + row.height, color=_TRACK, linewidth=0, zorder=0)
            _fill(axes, row, top, _STEP if row is steps else _STAGE)
            _label(axes, row, top, last - first)
            top += row.height + _GAP
        _fill(axes, waits, top - _GAP - steps.height, _WAIT, hanging=True)
        axes.legend(
            [Patch(color=colour) for colour in (_STAGE, _STEP, _WAIT)],
            ["working", "training", waits.name],
            loc="lower right",
            bbox_to_anchor=(1, 1),
            ncols=3,
        )
        figure.savefig(path, format=form, metadata={"Date": None} if form == "svg" else None)


def _rows(events: list[dict[str, Any]]) -> list[_Row]:
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    lanes: dict[int, dict[int, list[tuple[float, float]]]] = {p: defaultdict(list) for p in names}
    for event in events:
        if event["ph"] == "X":
            lanes[event["pid"]][event["tid"]].append((event["ts"], event["dur"]))
    rows = []
    for process, name in names.items():
        spans = [np.array(lane) / 1e6 for _, lane in sorted(lanes[process].items())]
        # A hand-over that was held up beside a job would otherwise halve the height of every bar.
        least = max((lane[:, 1].sum() for lane in spans), default=0) / 50
        rows.append(_Row(name, [lane for lane in spans if lane[:, 1].sum() >= least]))
    return rows


def _fill(axes: Axes, row: _Row, top: float, colour: str, hanging: bool = False) -> None:
    limits = axes.get_xlim()
    if len(row.lanes) > _MOST_LANES or any(len(lane) > _MOST_BARS for lane in row.lanes):
        edges = np.linspace(*limits, _BINS + 1)
        filled = row.height * np.mean([_busy_shares(lane, edges) for lane in row.lanes], axis=0)
        base = top if hanging else top + row.height
        ends = base + filled if hanging else base - filled
        axes.stairs(ends, edges, baseline=base, fill=True, color=colour, linewidth=0)
        return
    for number, lane in enumerate(row.lanes):
        thickness = row.height / len(row.lanes)
        # A white edge parts neighbouring jobs, but would hide a short one.
        edge = np.where(lane[:, 1] > (limits[1] - limits[0]) / 250, 0.6, 0)
        place = (top + number * thickness, thickness)
        axes.broken_barh(lane.tolist(), place, facecolor=colour, edgecolor="white", linewidth=edge)


def _busy_shares(lane: Spans, edges: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the part of each bin that a lane's spans cover."""
    times = np.column_stack([lane[:, 0], lane.sum(axis=1)]).ravel()
    totals = np.cumsum(np.column_stack([np.zeros(len(lane)), lane[:, 1]]))
    return np.asarray(np.diff(np.interp(edges, times, totals)) / np.diff(edges))


def printable(text: str) -> str:
    """XML has no form for some characters."""
    return "".join(c if c.isprintable() else " " for c in text)


def _label(axes: Axes, row: _Row, top: float, elapsed: float) -> None:
    name = row.name if len(row.name) <= _LONGEST_NAME else row.name[: _LONGEST_NAME - 1] + "…"
    name = printable(name)
    workers = row.busy / elapsed
    use = f"{workers:.1f} at once" if workers >= 1.05 else f"{min(workers, 1):.0%} busy"
    middle, beside = top + row.height / 2, axes.get_yaxis_transform()
    axes.text(-0.012, middle, name, transform=beside, ha="right", va="center")
    axes.text(1.012, middle, use, transform=beside, va="center", color=_FAINT, size=8.5)


def _frame(height: float, limits: tuple[float, float]) -> tuple[Figure, Axes]:
    """The margins are fixed, so that the pictures of two runs line up."""
    whole = _ABOVE + height + _BELOW
    figure = Figure((_WIDTH, whole), dpi=150)
    width = _WIDTH - _LEFT - _RIGHT
    axes = figure.add_axes((_LEFT / _WIDTH, _BELOW / whole, width / _WIDTH, height / whole))
    axes.set(xlim=limits, ylim=(height, 0), yticks=[])
    axes.spines[["top", "left", "right"]].set_visible(False)
    axes.spines["bottom"].set_color(_FAINT)
    axes.tick_params(colors=_FAINT, labelsize=8.5)
    axes.xaxis.set_major_formatter(EngFormatter("s") if limits[1] < 1 else "{x:g} s")
    return figure, axes
