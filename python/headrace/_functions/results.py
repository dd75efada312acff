"""Gathers a worker's results, and sends them on many at a time."""

from __future__ import annotations

import copy
import threading
from time import perf_counter
from typing import Any

import numpy as np

from headrace._convert.encode import Array, encode_rows
from headrace._ragged import Ragged
from headrace._types import Type, notation_text

from .outage import is_outage

_LARGE_BYTES = 32 << 10


class Stopped(Exception):
    """The engine wants no more results."""


class ResultBuffer:
    """Takes one outcome for each element, in order, on the worker's thread. Any thread may `flush`,
    as one must when a call that is slow follows some that were quick.

    Every method raises Stopped once no more is wanted.
    """

    longest_hold = 0.004  # How long a result may wait for others while the function is quick.

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._type: Type = "bool"
        self._rows: list[list[Any]] = []
        self.since = perf_counter()

    def add(self, t: Type, leaves: list[Any], copied: bool = False) -> None:
        """Take a result. `copied` says that it is small, and that the function cannot change it."""
        if t is not self._type:
            if t != self._type:
                self.flush()
            self._type = t
        kept = leaves if copied or isinstance(t, str) else self._keep(leaves)
        self._rows.append(kept or leaves)
        if kept is None or perf_counter() - self.since > self.longest_hold:
            self.flush()

    def _keep(self, leaves: list[Any]) -> list[Any] | None:
        """Return copies, since the function may reuse its arrays, or None to send them at once."""
        if sum(map(_size, leaves)) < _LARGE_BYTES:
            return [_copy(leaf) for leaf in leaves]
        self.flush()
        return None

    def flush(self) -> None:
        with self._lock:
            if rows := self._rows[:]:
                batch = encode_rows(self._type, rows)
                self.send(notation_text(self._type), batch, perf_counter() - self.since)
                del self._rows[: len(rows)]
                self.since = perf_counter()

    def discard(self) -> None:
        with self._lock:
            self._rows.clear()

    def fail_element(self, exception: Exception) -> None:
        """Fail the next element, unless the fault is the host's. That is raised, to end the run."""
        if is_outage(exception):
            raise exception
        self.raised(exception)

    def end_run(self, exception: BaseException) -> None:
        """Fail the run, after the results that are in hand."""
        try:
            self.flush()
        except Exception:  # It may be just these that could not be sent.
            self.discard()
        self.raised(exception, fatal=True)

    def send(self, row_type: bytes, rows: Array, seconds: float) -> None:
        """Pass on results that took so long to make."""
        raise NotImplementedError

    def fail(self, status: int, message: str, fatal: bool = False) -> None:
        """Fail the next element or, if `fatal`, the run."""
        raise NotImplementedError

    def raised(self, exception: BaseException, fatal: bool = False) -> None:
        """As `fail`, with an exception that the consumer is to see as it is."""
        raise NotImplementedError


def _size(leaf: Any) -> int:
    if isinstance(leaf, Ragged):
        return _size(leaf.values)
    if isinstance(leaf, tuple):
        return sum(map(_size, leaf))
    return len(leaf) if isinstance(leaf, bytes) else getattr(leaf, "nbytes", 0)


def _copy(leaf: Any) -> Any:
    kind = type(leaf)
    return leaf.copy() if kind is np.ndarray else copy.deepcopy(leaf) if kind is Ragged else leaf
