"""Unlike pipelines, each with a bottleneck planted in it, for judging the tuner and `explain()`.

Each maps Python functions over `range`, and keeps an element's number as its first item.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

ENDLESS = 1 << 40
SHIFT_AT = 1024
HUGE_BYTES = 8_000_000

_BLOCK = bytes(3 << 20)
_connections = threading.BoundedSemaphore(24)


def fetch(number: Any) -> Any:
    time.sleep(0.05)
    return number


def fetch_from_busy_server(number: Any) -> Any:
    with _connections:
        time.sleep(0.02)
    return number


def digest(number: Any) -> Any:
    hashlib.sha256(_BLOCK).digest()  # It releases the GIL.
    return number


def count_in_python(number: Any) -> Any:
    total = 0
    for i in range(40_000):
        total += i
    return number


def straggle(number: Any) -> Any:
    time.sleep(0.2 if number % 47 == 46 else 0.004)
    return number


def increment(number: Any) -> Any:
    return number + 1 - 1


def load_volume(number: Any) -> Any:
    time.sleep(0.02)
    return np.full(HUGE_BYTES // 8, number)


def digest_then_fetch(number: Any) -> Any:
    return digest(number) if number < SHIFT_AT else fetch(number)


@dataclass(frozen=True)
class Planted:
    """Maps of `functions` in turn, the first of which is the bottleneck when none is parallel."""

    name: str
    functions: Sequence[Callable[[Any], Any]]
    grid: Sequence[Sequence[int]]
    """For each function, the values of `num_parallel_calls` that an expert would try."""
    batch: int = 16
    step_seconds: float = 0.0
    """How long the training step takes for a batch."""
    executor: str = "thread"
    settles_from: int = 0
    """The element from which the work stays the same."""

    @property
    def stage(self) -> str:
        return f"map({self.functions[0].__name__})"

    def dataset(
        self,
        calls: int | Sequence[int] | None = None,
        executor: str | None = None,
        count: int = ENDLESS,
        start: int = 0,
    ) -> Any:
        """`calls` is `num_parallel_calls`, for all of the functions or for each."""
        import headrace as hr

        each = calls if isinstance(calls, Sequence) else [calls] * len(self.functions)
        dataset = hr.Dataset.range(start, start + count)
        for function, width in zip(self.functions, each, strict=True):
            dataset = dataset.map(function, width, executor=executor or self.executor)
        return dataset.batch(self.batch)


_FEW, _MANY = (1, 2, 4, 8), (16, 64, 128, 256, 512)

PIPELINES = [
    Planted("50 ms of latency", [fetch], [_MANY], batch=32, step_seconds=0.01),
    Planted("a server of 24 connections", [fetch_from_busy_server], [(8, 16, 32, 64)]),
    Planted("CPU-bound", [digest], [_FEW], batch=4),
    Planted("GIL-bound", [count_in_python], [_FEW], batch=4),
    Planted("GIL-bound, in processes", [count_in_python], [_FEW[:3]], 4, executor="process"),
    Planted("two slow stages", [fetch, digest], [(32, 64, 128), (2, 4)], batch=4),
    Planted("stragglers", [straggle], [_MANY[:4]], step_seconds=0.005),
    Planted("tiny elements", [increment], [_FEW[:3]], batch=1024),
    Planted("huge elements", [load_volume], [(2, 4, 8, 16, 32)], batch=1),
    Planted("a shift mid-run", [digest_then_fetch], [_MANY], 32, 0.01, settles_from=SHIFT_AT),
]
