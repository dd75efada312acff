"""Draws the timelines of docs/performance.md from real runs: python examples/timelines.py [FOLDER]

Sleeps stand in for storage, for a slow function and for the training step.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import headrace as hr


def read_file(count: int) -> Iterator[int]:
    time.sleep(0.04)  # To open it.
    for record in range(count):
        time.sleep(0.02)
        yield record


def open_file(_: Any) -> hr.Dataset:
    return hr.Dataset.from_generator(read_file, args=(4,))


def prepare(record: Any) -> Any:
    time.sleep(0.06)
    return record


def scale(x: Any) -> Any:
    return x * 2


def train(dataset: hr.Dataset, step_seconds: float) -> hr.Dataset:
    traced = dataset.with_options(trace=True)
    for _ in traced:
        time.sleep(step_seconds)
    return traced


def comparisons() -> Iterator[tuple[str, float, hr.Dataset, hr.Dataset]]:
    """Yield a name, the length of a training step, and a pipeline before and after its cure."""
    records = hr.Dataset.from_generator(read_file, args=(10,))
    yield "prefetch", 0.025, records.with_options(optimize=False), records

    files = hr.Dataset.range(4)
    at_once = files.interleave(open_file, num_parallel_calls=4)
    yield "interleave", 0.008, files.interleave(open_file), at_once

    parallel = records.map(prepare, num_parallel_calls=3)
    yield "map", 0.015, records.map(prepare), parallel

    numbers = hr.Dataset.range(20 * 8192)
    yield "vectorise", 0.003, numbers.map(scale).batch(8192), numbers.batch(8192).map(scale)

    prepared = hr.Dataset.from_generator(read_file, args=(4,)).map(prepare)
    yield "cache", 0.025, prepared.repeat(3), prepared.cache().repeat(3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "docs" / "timelines"
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    parser.add_argument("--format", choices=["svg", "png", "json"], default="svg")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    for name, step_seconds, *pipelines in comparisons():
        runs = [train(pipeline, step_seconds) for pipeline in pipelines]
        before, after = (run.stats()["elapsed_seconds"] for run in runs)
        for run, when in zip(runs, ["before", "after"], strict=True):
            # One scale for both, so that the saving can be seen.
            path = given.folder / f"{name}-{when}.{given.format}"
            run.save_trace(path, seconds=(0, 1.01 * max(before, after)))
        print(f"{name}: {before * 1000:.0f} ms before, {after * 1000:.0f} ms after")


if __name__ == "__main__":
    main()
