"""Whether `memory_limit` holds with elements of 8 MB, a slow consumer and greedy plans.

The baseline is the same plan with elements of 8 bytes. The batch that the consumer holds is part of
the figure, though not of the limit.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bench.case import Case, Contender, Dataset, per_second, require
from bench.targets import OURS, Samples, Verdict

LIMIT, ELEMENT_BYTES, STEP_SECONDS = 256_000_000, 8_000_000, 0.015
BASELINE = f"{OURS}, elements of 8 bytes"


@dataclass(frozen=True)
class AboveBaseline:
    times: float
    contender: str

    def judge(self, samples: Samples) -> Verdict | None:
        if BASELINE not in samples:
            return None
        rounds = zip(samples[self.contender], samples[BASELINE], strict=True)
        ratios = [(ours.peak_bytes - base.peak_bytes) / LIMIT for ours, base in rounds]
        return Verdict(ratios, "256 MB, above the baseline", self.times, at_most=True)


def _load(items: int, number: Any) -> Any:
    time.sleep(0.005)
    return np.full(items, number)


def _load_uneven(items: int, number: Any) -> Any:
    return _load(1 + items * int(25 + number * 61 % 151) // 100, number)


def _generate(items: int, first: int, count: int, stride: int) -> Iterator[Any]:
    return (_load(items, number) for number in range(first, count, stride))


def _mapped(hr: Any, items: int, count: int, *, calls: int | None = None, **options: Any) -> Any:
    return hr.Dataset.range(count).map(partial(_load, items), calls or hr.AUTOTUNE, **options)


def _interleaved(hr: Any, items: int, count: int) -> Any:
    def file(first: int) -> Any:
        return hr.Dataset.from_generator(_generate, args=(items, first, count, 16))

    return hr.Dataset.range(16).interleave(file, 16, num_parallel_calls=16)


Plan = Callable[[Any, int, int], Any]

PLANS: dict[str, Plan] = {
    "AUTOTUNE": _mapped,
    "64 calls, prefetch(1000)": lambda *how: _mapped(*how, calls=64).prefetch(1000),
    "two maps": lambda *how: _mapped(*how, calls=16).map(np.copy, 16).prefetch(1000),
    "4 processes": lambda *how: _mapped(*how, calls=4, executor="process").prefetch(1000),
    "interleave of 16": lambda *how: _interleaved(*how).prefetch(1000),
    "shuffle(16)": lambda *how: _mapped(*how, calls=8).shuffle(16).prefetch(1000),
    "batch(4)": lambda *how: _mapped(*how, calls=8).batch(4).prefetch(1000).unbatch(),
    "uneven sizes": lambda hr, items, count: (
        hr.Dataset.range(count).map(partial(_load_uneven, items), 8).prefetch(1000)
    ),
}


def _build(plan: Plan, items: int, count: int) -> Any:
    import headrace as hr

    return plan(hr, items, count).with_options(memory_limit=LIMIT)


def _check(dataset: Dataset, count: int) -> None:
    numbers = sorted(int(element[-1]) for element in dataset)
    require(numbers == list(range(count)), "elements are missing")


def _train(dataset: Dataset) -> float:
    start = time.perf_counter()
    for _ in dataset:
        time.sleep(STEP_SECONDS)
    return time.perf_counter() - start


def cases(quick: bool) -> list[Case]:
    count = 16 if quick else 96
    return [
        Case(
            f"Memory limit: {name}",
            count,
            [
                # Its own name gives it its own process, which no other plan has left memory in.
                Contender(f"{OURS}, {name}", partial(_build, plan, ELEMENT_BYTES // 8, count)),
                Contender(BASELINE, partial(_build, plan, 1, count)),
            ],
            [AboveBaseline(1.25, f"{OURS}, {name}")],
            _check,
            per_second("elements"),
            _train,
        )
        for name, plan in PLANS.items()
    ]
