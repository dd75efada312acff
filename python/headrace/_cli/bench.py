"""`headrace bench`: how fast a saved plan runs, and why no faster."""

from __future__ import annotations

import posixpath
import time
from typing import Any

import headrace as hr

from .terminal import Progress, counted, say


def bench(plan: str, seconds: float, as_text: bool) -> dict[str, Any]:
    dataset = hr.Dataset.from_json(_contents(plan))
    progress, count, began = Progress("elements"), 0, time.monotonic()
    with iter(dataset) as elements:
        for count, _ in enumerate(elements, 1):
            progress.update(count)
            if time.monotonic() - began >= seconds:
                break
        took, explanation, stats = time.monotonic() - began, elements.explain(), elements.stats()
    if as_text:
        say(f"{counted(count, 'element')} in {took:.2f} s: {count / took:,.1f} a second")
        say()
        for line in explanation.split("\n"):
            say(line)
    return {
        "elements": count,
        "seconds": took,
        "elements_per_second": count / took,
        "explain": str(explanation),
        "stats": stats,
    }


def _contents(path: str) -> bytes:
    """Read a local or remote file through the engine."""
    files = hr.Dataset.list_files(path)
    if len(files) != 1:
        raise hr.PlanError(f"bench takes one plan, as to_json() gives it, not {len(files)} files")
    contents: bytes = next(iter(files.map(hr.col().read_file(posixpath.dirname(path) or "."))))
    return contents
