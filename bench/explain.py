"""Checks `explain()` against what happens: python -m bench.explain [TEXT]

Each pipeline runs as a beginner would write it. The cure that `explain()` gives is then applied, as
it is worded, and the gain is measured. The exit status is 1 if a planted bottleneck is not named.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import headrace as hr
from bench import planted, table

TOLERANCE = 0.25

Cures = list[dict[str, Any]]


@dataclass(frozen=True)
class Trial:
    name: str
    stage: str | None
    build: Callable[[Cures], hr.Dataset]
    """Returns the pipeline with some of its cures applied."""
    step_seconds: float = 0.0
    kind: str | None = None
    """Of the cure to apply, where it is not the first."""


def _mapped(pipeline: planted.Planted, count: int, start: int, cures: Cures) -> hr.Dataset:
    by_stage = {cure["stage"]: cure for cure in cures}
    dataset, batched = hr.Dataset.range(start, start + count), False
    for stage, function in enumerate(pipeline.functions, 1):
        cure = by_stage.get(stage, {"kind": None})
        if cure["kind"] == "batch_first":
            dataset, batched = dataset.batch(cure["value"]).map(function), True
        else:
            executor = "process" if cure["kind"] == "processes" else pipeline.executor
            dataset = dataset.map(function, cure.get("value"), executor=executor)
    return dataset if batched else dataset.batch(pipeline.batch)


# How many elements make a run of a second or a few, and the first of them.
_RUNS = {
    "50 ms of latency": (64, 0),
    "a server of 24 connections": (96, 0),
    "two slow stages": (64, 0),
    "stragglers": (47 * 20, 0),
    "tiny elements": (1 << 21, 0),
    "huge elements": (160, 0),
    "a shift mid-run": (512, planted.SHIFT_AT - 480),
}


def _planted() -> Iterator[Trial]:
    for pipeline in planted.PIPELINES:
        build = partial(_mapped, pipeline, *_RUNS.get(pipeline.name, (600, 0)))
        yield Trial(pipeline.name, pipeline.stage, build, pipeline.step_seconds)


def _records(count: int) -> Iterator[int]:
    for record in range(count):
        time.sleep(0.005)
        yield record


def open_file(_: Any) -> hr.Dataset:
    return hr.Dataset.from_generator(_records, args=(20,))


def _files(cures: Cures) -> hr.Dataset:
    calls = cures[0]["value"] if cures else None
    return hr.Dataset.range(8).interleave(open_file, 4, num_parallel_calls=calls).batch(4)


def _cached(cures: Cures) -> hr.Dataset:
    dataset = hr.Dataset.range(400).map(planted.digest, 2)
    return (dataset.cache() if cures else dataset).batch(16)


def _unoptimized(cures: Cures) -> hr.Dataset:
    return hr.Dataset.from_generator(_records, args=(100,)).with_options(optimize=bool(cures))


def _one_thread(cures: Cures) -> hr.Dataset:
    pictures = hr.Dataset.from_tensor_slices(np.zeros((160, 512, 512, 3), np.uint8))
    resized = pictures.repeat(10).map(hr.col().resize(200, interpolation="bicubic"))
    return resized.batch(16).with_options(threads=cures[0]["value"] if cures else 1)


def pause(number: Any) -> Any:
    time.sleep(0.2 if number % 120 == 119 else 0)
    return np.full(1 << 17, number)


def _bursts(cures: Cures) -> hr.Dataset:
    dataset = hr.Dataset.range(400).map(pause)
    return dataset.prefetch(cures[0]["value"]) if cures else dataset


TRIALS = [
    *_planted(),
    Trial("slow files", "interleave(open_file)", _files),
    Trial("the same work in each epoch", "map(digest)", _cached, 0.004, "cache"),
    Trial("no prefetching", "from_generator(_records)", _unoptimized, 0.004),
    Trial("one native thread", "map(expressions)", _one_thread),
    Trial("bursts", None, _bursts, 0.003),
]


def _epoch_seconds(dataset: hr.Dataset, step_seconds: float) -> float:
    start = time.perf_counter()
    for _ in dataset:
        if step_seconds:
            time.sleep(step_seconds)
    return time.perf_counter() - start


def _chosen(cures: Cures, kind: str | None) -> Cures:
    """Return the first cure of a kind, and those that build on it."""
    start = next((i for i, cure in enumerate(cures) if kind in (None, cure["kind"])), len(cures))
    stop = start + 1
    while stop < len(cures) and cures[stop]["with_previous"]:
        stop += 1
    return cures[start:stop]


class Round(NamedTuple):
    bottleneck: str | None
    applied: str
    predicted: float
    gained: float


def _round(trial: Trial, verbose: bool) -> Round:
    """Times the two pipelines close together, since the machine's speed wanders."""
    naive = trial.build([])
    next(iter(naive))  # Worker processes start once in a program's life.
    before = _epoch_seconds(naive, trial.step_seconds)
    stats = naive.stats()
    cures = _chosen(stats["cures"], trial.kind)
    cured = trial.build(cures)
    _, after = (_epoch_seconds(cured, trial.step_seconds) for _ in range(2))
    if verbose:
        print(naive.explain(), cured.explain(), sep="\n\n", end="\n\n")
    applied = ", ".join(f"{cure['kind']} {cure.get('value', '')}".strip() for cure in cures)
    predicted = cures[-1]["speedup"] if cures else 1.0
    return Round(stats["bottleneck"], applied or "none", predicted, before / after)


def _row(trial: Trial, rounds: list[Round]) -> list[str]:
    wrong = [r.bottleneck for r in rounds if r.bottleneck != trial.stage]
    errors = [r.predicted / r.gained - 1 for r in rounds]
    error = statistics.median(errors)
    met = abs(error) <= TOLERANCE and all(r.applied != "none" for r in rounds)
    return [
        trial.name,
        f"NO: {wrong[0]}" if wrong else "yes",
        statistics.mode(r.applied for r in rounds),
        f"{statistics.median(r.predicted for r in rounds):.2f}",
        f"{statistics.median(r.gained for r in rounds):.2f}",
        f"{error:+.0%} ({min(errors):+.0%} to {max(errors):+.0%})",
        "met" if met else "MISSED",
    ]


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.explain", description=__doc__)
    parser.add_argument("text", nargs="*", help="only the pipelines with one of these in the name")
    parser.add_argument("--rounds", type=int, default=5, help="default: 5")
    parser.add_argument("--verbose", action="store_true", help="print each explanation")
    given = parser.parse_args()
    trials = [trial for trial in TRIALS if any(text in trial.name for text in given.text or [""])]
    rounds = range(max(given.rounds, 1))
    rows = [_row(trial, [_round(trial, given.verbose) for _ in rounds]) for trial in trials]
    header = ["Pipeline", "Bottleneck named", "Cure", "Predicted", "Measured", "Error", "Result"]
    print(f"{table.machine()}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(row)} |")
    return int(any(row[1] != "yes" for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
