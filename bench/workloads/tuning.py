"""AUTOTUNE beside a grid search, "parallelism = cores" and tf.data's AUTOTUNE.

A tuner starts afresh in each round. It gets two seconds, from the start or from the shift, and is
timed over the third. Fixed settings need only fill their buffers. tf.data calls the same functions.
"""

import itertools
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.planted import ENDLESS, PIPELINES, Planted
from bench.targets import OURS, Faster

TUNING_SECONDS, FILLING_SECONDS, TIMED_SECONDS, GRID_SECONDS = 2.0, 0.4, 1.0, 0.4
GRID, AT_CORES = f"{OURS}, best of a grid search", f"{OURS}, parallelism = cores"


@dataclass(frozen=True)
class Trial:
    """A dataset that begins at element `start`, and is timed once it has had `settling` seconds."""

    dataset: Dataset
    start: int
    settling: float

    def __iter__(self) -> Iterator[Any]:
        return iter(self.dataset)


def _seconds_each(pipeline: Planted, trial: Any, timed: float = TIMED_SECONDS) -> float:
    """Both ends of the timed span are at a batch, so it holds a whole number of them."""
    tunes = trial.settling == TUNING_SECONDS
    steady_at = time.perf_counter() if tunes and not pipeline.settles_from else None
    start: int = trial.start
    first: tuple[int, float] | None = None
    for element, _ in zip(itertools.count(start, pipeline.batch), trial, strict=False):
        now = time.perf_counter()
        if steady_at is None and element + pipeline.batch >= pipeline.settles_from:
            steady_at = now
        if first and now - first[1] >= timed:
            return (now - first[1]) / (element - first[0])
        if not first and steady_at is not None and now - steady_at >= trial.settling:
            first = element, now
        if pipeline.step_seconds:
            time.sleep(pipeline.step_seconds)
    raise AssertionError("the dataset has no end")


def _fixed(pipeline: Planted, calls: int | Sequence[int]) -> Trial:
    start = pipeline.settles_from
    return Trial(pipeline.dataset(calls, start=start), start, FILLING_SECONDS)


@cache
def _search_grid(name: str) -> tuple[int, ...]:
    pipeline = next(p for p in PIPELINES if p.name == name)
    best = min(
        itertools.product(*pipeline.grid),
        key=lambda calls: _seconds_each(pipeline, _fixed(pipeline, calls), GRID_SECONDS),
    )
    print(f"the grid's best num_parallel_calls: {best}", file=sys.stderr)
    return best


def _best(pipeline: Planted) -> Trial:
    return _fixed(pipeline, _search_grid(pipeline.name))


def _tuned(pipeline: Planted) -> Trial:
    import headrace as hr

    return Trial(pipeline.dataset(hr.AUTOTUNE), 0, TUNING_SECONDS)


def _tf_data(pipeline: Planted) -> Trial:
    import tensorflow as tf

    def traced(function: Any) -> Any:
        return lambda number: tf.numpy_function(function, [number], tf.int64)

    dataset = tf.data.Dataset.range(ENDLESS)
    for function in pipeline.functions:
        dataset = dataset.map(traced(function), num_parallel_calls=tf.data.AUTOTUNE)
    return Trial(dataset.batch(pipeline.batch).prefetch(tf.data.AUTOTUNE), 0, TUNING_SECONDS)


def _check(pipeline: Planted, trial: Any, _: int) -> None:
    numbers = np.asarray(next(iter(trial))).reshape(pipeline.batch, -1)[:, 0] - trial.start
    require(numbers.tolist() == list(range(pipeline.batch)), "the elements are out of order")


def cases(quick: bool) -> list[Case]:
    return [
        Case(
            f"Tuning: {pipeline.name}",
            1,
            [
                Contender(OURS, partial(_tuned, pipeline)),
                Contender(GRID, partial(_best, pipeline)),
                Contender(AT_CORES, partial(_fixed, pipeline, CORES)),
                Contender("tf.data, AUTOTUNE", partial(_tf_data, pipeline)),
            ],
            [Faster(0.95, [GRID, AT_CORES])],  # The search is short, and noise can mislead it.
            partial(_check, pipeline),
            per_second("elements"),
            partial(_seconds_each, pipeline),
            rebuild=True,
        )
        for pipeline in (PIPELINES[:1] if quick else PIPELINES)
    ]
