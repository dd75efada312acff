"""A run's trace as a file."""

from __future__ import annotations

import json
import math
import os
from typing import Any

from headrace._errors import Error
from headrace._paths import Path


def save(text: str, path: Path, seconds: tuple[float, float] | None) -> None:
    """Write the engine's Trace Event JSON, or a part of it, in the form that the suffix names."""
    name = os.path.expanduser(os.fsdecode(path))
    form = os.path.splitext(name)[1].lower().removeprefix(".")
    if form not in ("json", "png", "svg"):
        raise ValueError(
            f"save_trace: {name!r} must end in .json for Perfetto, or .png or .svg for a timeline"
        )
    if seconds is not None:
        text = json.dumps(_between(json.loads(text), *_checked(seconds)))
    if form == "json":
        with open(name, "w", encoding="utf-8") as file:
            file.write(text)
        return
    try:
        from .timeline import draw
    except ModuleNotFoundError as missing:
        raise Error(
            f'save_trace: a picture needs {missing.name}. Run pip install "headrace[plot]", '
            "or save a .json file and open it in Perfetto."
        ) from missing
    draw(json.loads(text), name, form, seconds)


def _checked(seconds: Any) -> tuple[float, float]:
    try:
        start, stop = seconds
        if 0 <= start < stop < math.inf:
            return float(start), float(stop)
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"save_trace: seconds is {seconds!r:.100}; it must be a start and a later stop, as (0, 0.5)"
    )


def _between(trace: dict[str, Any], start: float, stop: float) -> dict[str, Any]:
    events = []
    for event in trace["traceEvents"]:
        if event["ph"] != "X":
            events.append(event)
            continue
        first, last = max(event["ts"], start * 1e6), min(event["ts"] + event["dur"], stop * 1e6)
        if first < last:
            events.append({**event, "ts": first, "dur": last - first})
    return {**trace, "traceEvents": events}
