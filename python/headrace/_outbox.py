"""Gathers a worker's results, and hands them to the engine many at a time."""

from __future__ import annotations

import copy
import ctypes
import threading
from time import perf_counter
from typing import Any

from . import _abi
from ._encode import encode_rows
from ._library import Library
from ._ragged import Ragged
from ._types import Type, notation_text

# A result waits for others at most this long while the function is quick.
_LONGEST_HOLD = 0.004
_LARGE_BYTES = 32 << 10


class Stopped(Exception):
    """The engine wants no more results."""


class Outbox:
    """`add` is for the worker's thread. Any thread may `flush`, as one must when a call that is
    slow follows some that were quick."""

    def __init__(self, engine: Library, worker: int) -> None:
        self._engine, self._worker = engine, worker
        self._lock = threading.Lock()
        self._type: Type = "bool"
        self._rows: list[list[Any]] = []
        self.since = perf_counter()

    def add(self, t: Type, leaves: list[Any]) -> None:
        large = not isinstance(t, str) and sum(map(_size, leaves)) >= _LARGE_BYTES
        if large or t != self._type:
            self.flush()
            self._type = t
        if not large and not isinstance(t, str):
            # The function may reuse its arrays. A large result is sent before it runs again.
            leaves = [_copy(leaf) for leaf in leaves]
        self._rows.append(leaves)
        if large or perf_counter() - self.since > _LONGEST_HOLD:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            rows = self._rows[:]
            if not rows:
                return
            del self._rows[: len(rows)]
            batch, engine = encode_rows(self._type, rows), self._engine
            given = notation_text(self._type), ctypes.byref(batch.struct)
            spent = perf_counter() - self.since
            status = engine.check(engine.hr_worker_emit, self._worker, *given, spent)
            self.since = perf_counter()
        if status == _abi.END:
            raise Stopped


def _size(leaf: Any) -> int:
    if isinstance(leaf, Ragged):
        return _size(leaf.values)
    return len(leaf) if isinstance(leaf, bytes) else getattr(leaf, "nbytes", 0)


def _copy(leaf: Any) -> Any:
    if isinstance(leaf, Ragged):
        return copy.deepcopy(leaf)
    return leaf.copy() if getattr(leaf, "ndim", 0) else leaf
