"""The cost of crossing into Python: for single integers, and for a wide batch that is ready."""

import time
from functools import partial
from typing import Any

import numpy as np

from bench.case import Case, Contender, Dataset, per_second, require
from bench.targets import OURS, Faster, Target, Within

FLOATS, INTEGERS, BATCH = 13, 27, 4096
FILL_SECONDS = 0.5
STEP_SECONDS = 0.005


def our_range(count: int) -> Dataset:
    import headrace as hr

    return hr.Dataset.range(count)


def tf_range(count: int) -> Any:
    import tensorflow as tf

    return tf.data.Dataset.range(count)


def check_range(dataset: Dataset, count: int) -> None:
    values = np.array([np.asarray(value) for value in dataset])
    require(values.dtype == np.int64, f"the elements are {values.dtype}")
    require(np.array_equal(values, np.arange(count)), "the elements are not the range")


def columns(timed_batches: int) -> dict[str, Any]:
    """Rows for one more batch than is timed, since the first starts the pipeline."""
    rows = np.arange((timed_batches + 1) * BATCH)
    dtypes = ["float32"] * FLOATS + ["int64"] * INTEGERS
    return {f"c{i:02}": (rows + i).astype(dtype) for i, dtype in enumerate(dtypes)}


def our_batches(timed_batches: int) -> Dataset:
    import headrace as hr

    batches = hr.Dataset.from_tensor_slices(columns(timed_batches)).batch(BATCH)
    return batches.prefetch(timed_batches)


def tf_batches(timed_batches: int) -> Any:
    import tensorflow as tf

    # Batched beforehand: tf.data batches row by row, and would not refill its buffer in time.
    batched = {name: column.reshape(-1, BATCH) for name, column in columns(timed_batches).items()}
    return tf.data.Dataset.from_tensor_slices(batched).prefetch(timed_batches)


def check_batches(dataset: Dataset, timed_batches: int) -> None:
    batches = list(dataset)
    for name, column in columns(timed_batches).items():
        got = np.stack([np.asarray(batch[name]) for batch in batches])
        same = got.dtype == column.dtype and np.array_equal(got, column.reshape(-1, BATCH))
        require(same, f"column {name} is wrong")


def time_ready_batches(dataset: Dataset, timed_batches: int, pause: float) -> float:
    """Seconds in `next()` and in dropping its result, once every batch is in the buffer."""
    batches = iter(dataset)
    next(batches)
    time.sleep(FILL_SECONDS)
    seconds = 0.0
    for _ in range(timed_batches):
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        next(batches)
        seconds += time.perf_counter() - start
    require(next(batches, None) is None, "batches are left over")
    return seconds


def wide_batches(name: str, batches: int, pause: float, target: Target) -> Case:
    return Case(
        name,
        batches,
        [
            Contender(OURS, partial(our_batches, batches)),
            Contender("tf.data", partial(tf_batches, batches)),
        ],
        [target],
        check_batches,
        lambda seconds, items: f"{seconds / items * 1e6:,.1f} µs a batch",
        partial(time_ready_batches, timed_batches=batches, pause=pause),
    )


def cases(quick: bool) -> list[Case]:
    count, batches = (5_000, 16) if quick else (50_000, 128)
    return [
        Case(
            "Hand-off: range",
            count,
            [
                Contender(OURS, partial(our_range, count)),
                Contender("tf.data", partial(tf_range, count)),
            ],
            [Faster(20, ["tf.data"])],
            check_range,
            per_second("elements"),
        ),
        wide_batches("Hand-off: 40 columns", batches, 0, Within(1, 30e-6 * batches, "30 µs")),
        # Between training steps the threads have gone to sleep, and the caches are cold.
        wide_batches("Hand-off: 5 ms apart", batches, STEP_SECONDS, Faster(1, ["tf.data"])),
    ]
