"""What a workload declares: the work, who does it, and how it is checked and timed."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bench.targets import OURS, Target

Dataset = Iterable[Any]

CORES = len(os.sched_getaffinity(0))


class WrongOutputError(Exception):
    """A contender did not do the work, so its time would mean nothing."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise WrongOutputError(problem)


class Epochs:
    """A dataset that calls a function for each epoch."""

    def __init__(self, epoch: Callable[[], Dataset]) -> None:
        self.epoch = epoch

    def __iter__(self) -> Iterator[Any]:
        return iter(self.epoch())


def time_epochs(dataset: Dataset, epochs: int = 1) -> float:
    """Seconds for whole epochs, from before the iterator exists until it has ended."""
    start = time.perf_counter()
    for _ in range(epochs):
        for _ in dataset:
            pass
    return time.perf_counter() - start


def per_second(noun: str) -> Callable[[float, int], str]:
    return lambda seconds, items: f"{items / seconds:,.0f} {noun}/s"


@dataclass(frozen=True)
class Contender:
    """One way to do a case's work. Within a workload, each name has one process."""

    name: str
    build: Callable[[], Dataset]
    items: int | None = None
    """Where it differs from the case's."""

    @property
    def ours(self) -> bool:
        return self.name.startswith(OURS)


@dataclass(frozen=True)
class Case:
    """One piece of work, which is one block of the table."""

    name: str
    items: int
    contenders: Sequence[Contender]
    targets: Sequence[Target]
    check: Callable[[Dataset, int], None]
    """Reads one epoch of that many items, which also warms the caches, and calls `require`."""
    show: Callable[[float, int], str]
    """Turns seconds and items into the figure in the table."""
    timer: Callable[[Dataset], float] = time_epochs
    rebuild: bool = False
    """Whether each round needs a new dataset, as one with a cache does. Building is not timed."""

    def items_of(self, contender: Contender) -> int:
        return contender.items or self.items
