"""The time from a state to the next batch, early and late in an epoch, and to take a state."""

import itertools
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench import image_task
from bench.case import Case, Contender, Dataset, require
from bench.targets import OURS, Faster, Within
from bench.workloads import parquet

Build = Callable[[], Any]

STATES = 200
PERCENTS, OFFSETS = (1, 50, 99), (-0.8, -0.4, 0, 0.4, 0.8)


def _rows(paths: list[str]) -> Any:
    import headrace as hr

    return hr.read_parquet(paths, shuffle_files=True).shuffle(parquet.WINDOW).batch(parquet.BATCH)


def _samples(shards: list[str]) -> Any:
    import headrace as hr

    return hr.read_webdataset(shards, shuffle_files=True).shuffle(1_000).batch(64)


def _mixture(paths: list[str]) -> Any:
    import headrace as hr

    readers = [hr.read_parquet(paths, ["row"], shuffle_files=True) for _ in range(8)]
    mixed = hr.Dataset.sample_from_datasets([rows.shuffle(100_000).repeat() for rows in readers])
    return mixed.batch(parquet.BATCH)


class Restores:
    """States from within 1% of a point of an epoch, each with the batch that followed it.

    There are several, since a restore costs twice as much where a batch spans two windows.
    """

    def __init__(self, build: Build, batches: int, percent: int) -> None:
        self._dataset, self.saved = build(), []
        steps = {int(batches * (percent + offset) / 100) for offset in OFFSETS}
        with iter(self._dataset) as iterator:
            for step in range(max(steps) + 1):
                state, batch = iterator.state_dict(), next(iterator)
                if step in steps:
                    self.saved.append((state, batch))

    def __iter__(self) -> Iterator[tuple[float, Any]]:
        """Yield the seconds from each state to its first batch, and that batch."""
        for state, _ in self.saved:
            start = time.perf_counter()
            with iter(self._dataset) as iterator:
                iterator.load_state_dict(state)
                batch = next(iterator)
                yield time.perf_counter() - start, batch


def _check_restores(restores: Any, _: int) -> None:
    for (_seconds, batch), (_state, expected) in zip(restores, restores.saved, strict=True):
        same = all(np.array_equal(batch[name], values) for name, values in expected.items())
        require(same, "the batch after a restore is not that of the unbroken run")


def _time_restores(restores: Dataset) -> float:
    return float(np.mean([seconds for seconds, _ in restores]))


def _check_state(dataset: Any, _: int) -> None:
    with iter(dataset) as iterator:
        next(iterator)
        require(len(json.dumps(iterator.state_dict())) < 16_000, "the state is 16 KB or more")


def _time_states(dataset: Any) -> float:
    """The median, since on few cores a call can lose its core to the pipeline's own threads."""
    seconds = []
    with iter(dataset) as iterator:
        for _ in itertools.islice(iterator, STATES):
            start = time.perf_counter()
            iterator.state_dict()
            seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def _milliseconds(seconds: float, _: int) -> str:
    return f"{seconds * 1e3:.2f} ms"


def _restoring(name: str, build: Build, batches: int) -> Case:
    early, *later = (
        Contender(f"{OURS}, at {percent}%", partial(Restores, build, batches, percent))
        for percent in PERCENTS
    )
    flat = [Faster(0.8, [early.name], contender=late.name) for late in later]
    return Case(name, 1, [early, *later], flat, _check_restores, _milliseconds, _time_restores)


def cases(quick: bool) -> list[Case]:
    windows, copies = 2 if quick else 8, 10
    paths = parquet.shards(windows * parquet.WINDOW, windows) * copies
    photos = image_task.data(quick)
    rows, samples = partial(_rows, paths), partial(_samples, list(photos.shards) * copies)
    takers = [
        Contender(f"{OURS}, Parquet", rows),
        Contender(f"{OURS}, tar", samples),
        Contender(f"{OURS}, 8 readers mixed", partial(_mixture, paths)),
    ]
    limits = [Within(1, 1e-3, "1 ms", taker.name) for taker in takers]
    return [
        _restoring("Restore, Parquet", rows, len(paths) * parquet.WINDOW // parquet.BATCH),
        _restoring("Restore, tar", samples, photos.count * copies // 64),
        Case("Taking a state", 1, takers, limits, _check_state, _milliseconds, _time_states),
    ]
