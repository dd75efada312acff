"""Whether `memory_limit` holds with greedy plans, very large pictures and very wide mixtures.

For elements of 8 MB and a slow consumer, the baseline is the same plan with elements of 8 bytes.
For the others it is a process that only counts. The batch that the consumer holds is part of the
figure, though not of the limit.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import memory_inputs
from bench.case import Case, Contender, Dataset, per_second, require
from bench.targets import OURS, Samples, Verdict

LIMIT, ELEMENT_BYTES, STEP_SECONDS = 256_000_000, 8_000_000, 0.015
BASELINE = f"{OURS}, elements of 8 bytes"
IDLE = f"{OURS}, only counting"


@dataclass(frozen=True)
class AboveBaseline:
    times: float
    contender: str
    baseline: str = BASELINE

    def judge(self, samples: Samples) -> Verdict | None:
        if self.baseline not in samples:
            return None
        rounds = zip(samples[self.contender], samples[self.baseline], strict=True)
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


def _pictures(folder: str, threads: int, hr: Any, root: Path) -> Any:
    images = hr.read_image_folder(root / folder).map(hr.col("image").decode_image())
    return images.with_options(threads=threads)


def _mixture(reader: str, file: str, sources: int, hr: Any, root: Path) -> Any:
    readers = [getattr(hr, reader)(root / file) for _ in range(sources)]
    return hr.Dataset.sample_from_datasets(readers, seed=0).batch(500)


def _interleaved_files(hr: Any, root: Path) -> Any:
    files = hr.Dataset.range(64).interleave(
        lambda _: hr.read_parquet(root / "records.parquet"), 64, num_parallel_calls=hr.AUTOTUNE
    )
    return files.batch(500)


def _windows(hr: Any, root: Path) -> Any:
    series = np.arange(1_000_000, dtype=np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(series, 128)
    return hr.Dataset.from_tensor_slices(windows).shuffle(seed=0).batch(500)


# Each has its plan, and how many elements a quick run and a full one take.
LARGE_INPUTS: dict[str, tuple[Callable[[Any, Path], Any], int, int]] = {
    "6000 x 4000 JPEGs, 8 threads": (partial(_pictures, "baseline", 8), 4, 24),
    "progressive JPEGs, 8 threads": (partial(_pictures, "progressive", 8), 2, 12),
    "6000 x 4000 PNGs, 8 threads": (partial(_pictures, "png", 8), 2, 12),
    "thumbnails, then JPEGs, 2 threads": (partial(_pictures, "thumbnails", 2), 3004, 3024),
    "100 Parquet readers": (partial(_mixture, "read_parquet", "records.parquet", 100), 20, 600),
    "500 tar readers": (partial(_mixture, "read_webdataset", "records.tar", 500), 20, 600),
    "1,000 JSONL readers": (partial(_mixture, "read_jsonl", "records.jsonl", 1000), 20, 600),
    "interleave of 64 Parquet files": (_interleaved_files, 20, 600),
    "a sliding window view": (_windows, 20, 1900),
}


def _build_large(plan: Callable[[Any, Path], Any], root: Path, count: int) -> Any:
    import headrace as hr

    return plan(hr, root).take(count).with_options(memory_limit=LIMIT)


def _check_count(dataset: Dataset, count: int) -> None:
    require(sum(1 for _ in dataset) == count, "elements are missing")


def _large_case(name: str, quick: bool, root: Path) -> Case:
    plan, few, many = LARGE_INPUTS[name]
    count, ours = few if quick else many, f"{OURS}, {name}"
    return Case(
        f"Memory limit: {name}",
        count,
        [
            Contender(ours, partial(_build_large, plan, root, count)),
            Contender(
                IDLE, partial(_build_large, lambda hr, _: hr.Dataset.range(count), root, count)
            ),
        ],
        [AboveBaseline(1.25, ours, IDLE)],
        _check_count,
        per_second("elements"),
    )


def cases(quick: bool) -> list[Case]:
    root = memory_inputs.ensure()
    return _greedy_cases(quick) + [_large_case(name, quick, root) for name in LARGE_INPUTS]


def _greedy_cases(quick: bool) -> list[Case]:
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
