"""The operators that remember earlier elements, beside tf.data's and NumPy's.

The windows are 96 readings of 8 float32 sensors, fully shuffled, in batches of 256.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import Case, Contender, Dataset, per_second, require
from bench.targets import OURS, Faster

BATCH, SIZE, SENSORS = 256, 96, 8
KEYS, GROUP = 20, 128


def series(windows: int) -> NDArray[np.float32]:
    """Each reading is its row's number, so that a window shows where it began."""
    return np.arange(windows + SIZE - 1, dtype=np.float32).repeat(SENSORS).reshape(-1, SENSORS)


def our_windows(count: int) -> Dataset:
    import headrace as hr

    return hr.Dataset.from_tensor_slices(series(count)).sliding_window(SIZE).shuffle().batch(BATCH)


def tf_windows(count: int) -> Any:
    """Gathering a batch by its rows' numbers is far quicker than `window` and `flat_map`."""
    import tensorflow as tf

    rows, offsets = tf.constant(series(count)), tf.range(SIZE, dtype=tf.int64)
    starts = tf.data.Dataset.range(count).shuffle(count).batch(BATCH)
    batches = starts.map(lambda first: tf.gather(rows, first[:, None] + offsets), tf.data.AUTOTUNE)
    return batches.prefetch(tf.data.AUTOTUNE)


class NumPyWindows:
    def __init__(self, count: int) -> None:
        self.view = np.lib.stride_tricks.sliding_window_view(series(count), (SIZE, SENSORS))[:, 0]

    def __iter__(self) -> Iterator[Any]:
        order = np.random.default_rng().permutation(len(self.view))
        for first in range(0, len(order), BATCH):
            yield self.view[order[first : first + BATCH]]


def check_windows(dataset: Dataset, count: int) -> None:
    starts = []
    for batch in map(np.asarray, dataset):
        require(batch.shape[1:] == (SIZE, SENSORS), f"a batch has shape {batch.shape}")
        require((np.diff(batch, axis=1) == 1).all(), "a window's rows are not consecutive")
        starts += batch[:, 0, 0].tolist()
    require(sorted(starts) == list(range(count)), "the epoch is not each window once")
    require(max(starts[:BATCH]) > count // 2, "the shuffle is not a full one")


def ids(count: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(count // 2, size=count)


def built(steps: Callable[[Any, Any], Any], count: int, ours: bool) -> Any:
    """`steps` gets the ids, and the function or expression that gives a key."""
    if ours:
        import headrace as hr

        return steps(hr.Dataset.from_tensor_slices(ids(count)), hr.col() % KEYS)
    import tensorflow as tf

    source = tf.data.Dataset.from_tensor_slices(ids(count))
    return steps(source, lambda x: x % KEYS).prefetch(tf.data.AUTOTUNE)


def unique(source: Any, key: Any) -> Any:
    return source.unique().batch(BATCH)


def scan(source: Any, key: Any) -> Any:
    return source.scan(np.int64(0), lambda total, x: (total + x, total)).batch(BATCH)


def group_by_window(source: Any, key: Any) -> Any:
    return source.group_by_window(key, lambda _, window: window.batch(GROUP), GROUP)


def check_ids(expected: Callable[[Any], Any], dataset: Dataset, count: int) -> None:
    given = np.sort(np.concatenate(list(map(np.asarray, dataset))))
    require(np.array_equal(given, expected(ids(count))), "the elements are not the expected ones")


def case_of(steps: Callable[[Any, Any], Any], count: int, expected: Callable[[Any], Any]) -> Case:
    contenders = [
        Contender(name, partial(built, steps, count, name == OURS)) for name in (OURS, "tf.data")
    ]
    check, targets = partial(check_ids, expected), [Faster(1, ["tf.data"])]
    return Case(steps.__name__, count, contenders, targets, check, per_second("elements"))


def cases(quick: bool) -> list[Case]:
    count = 20_000 if quick else 200_000
    peers = [
        Contender("tf.data", partial(tf_windows, count)),
        Contender("NumPy", partial(NumPyWindows, count)),
    ]
    contenders = [Contender(OURS, partial(our_windows, count)), *peers]
    targets = [Faster(1, [peer.name for peer in peers])]
    return [
        Case("sliding_window", count, contenders, targets, check_windows, per_second("windows")),
        case_of(unique, count // 2, np.unique),
        case_of(scan, count // 4, lambda values: np.cumsum(values) - values),
        case_of(group_by_window, count // 4, np.sort),
    ]
