"""Everything that the command prints. Text from the data never reaches the terminal unescaped."""

from __future__ import annotations

import json
import logging
import sys
import time
import warnings
from typing import Any

from headrace._errors import logger


def escaped(text: str) -> str:
    """Spell out line ends, escape codes, and marks that reorder or hide text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def say(line: str = "") -> None:
    Progress.clear()
    print(escaped(line), flush=True)


def say_json(report: dict[str, Any]) -> None:
    Progress.clear()
    print(json.dumps(report, indent=2), flush=True)  # It escapes all but printable ASCII.


def note(line: str) -> None:
    """Print to the standard error, which `--json` leaves for people."""
    Progress.clear()
    print(escaped(line), file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_of(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if count < 999.5 or unit == "TB":
            break
        count /= 1000
    return f"{count:.3g} {unit}"


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def take_over_messages() -> None:
    """Send the library's log and its warnings through `note`, each warning once."""
    logger.handlers, logger.propagate = [_Notes()], False
    shown: set[str] = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            note(f"Warning: {message}")

    warnings.showwarning = show


class Progress:
    """A count on the standard error: one line that changes on a terminal, or else a new line."""

    _on_screen = False

    def __init__(self, noun: str, total: int | None = None) -> None:
        self._noun, self._total = noun, total
        self._began = time.monotonic()
        self._redraws = sys.stderr.isatty()
        self._next = self._began + (1 if self._redraws else 3)

    def update(self, done: int) -> None:
        if (now := time.monotonic()) < self._next:
            return
        share = f" of {self._total:,}" if self._total else ""
        line = f"{done:,}{share} {self._noun}, {done / (now - self._began):,.0f} a second"
        if self._redraws:
            print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)
            Progress._on_screen = True
        else:
            note(line)
        self._next = now + (0.2 if self._redraws else 10)

    @classmethod
    def clear(cls) -> None:
        if cls._on_screen:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            cls._on_screen = False
