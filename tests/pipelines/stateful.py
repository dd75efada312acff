"""The steps that remember earlier elements, and the rest of tf.data's."""

import numpy as np

import headrace as hr

from .basic import digest, fail_on_some
from .structure import other

Dataset = hr.Dataset


def accumulate(total, x):
    return (total * 3 + fail_on_some(x)) % 1009, total + x


def note_in_place(state, batch):
    state["counts"][batch % 5] += 1
    return state, batch + state["counts"].max()


def reduce(key, window):
    if key == 2:
        return Dataset.from_tensors(window.reduce(key, np.add))
    return window.shuffle().batch(2).map(digest)


def group(r, d):
    key = r.choice([lambda x: fail_on_some(x) % 4, hr.col() % 3])
    sizes = r.choice([(r.randint(1, 4),), (None, lambda key: key + 1)])
    return d.take(10).group_by_window(key, reduce, *sizes)


def choose(r, d):
    choices = Dataset.from_tensor_slices([0, 1, 0, 0, 2, 1]).shuffle().repeat(3)
    inputs = [d.take(12), other(r).take(4), other(r)]
    return Dataset.choose_from_datasets(inputs, choices, r.random() < 0.3)


def in_runs(rows, r):
    return rows.sliding_window(2, r.randint(1, 2), by="run").map(hr.col("x")).map(digest)


SOURCES = {
    "sliding_window, by index": lambda r, folder: in_runs(
        Dataset.from_tensor_slices({"x": np.arange(20), "run": np.arange(20) ** 2 // 99}), r
    ),
}

OPERATORS = {
    "scan": lambda r, d: d.take(10).scan(np.int64(1), accumulate),
    "scan, of batches": lambda r, d: (
        d.take(12).repeat_each(12).batch(24).scan({"counts": np.zeros(5, int)}, note_in_place)
    ).map(digest),
    "unique": lambda r, d: d.apply(lambda ds: ds.map(hr.col() % 13)).unique(),
    "group_by_window": group,
    "choose_from_datasets": choose,
    "rebatch": lambda r, d: d.batch(3).rebatch(r.choice([2, [1, 4]]), r.random() < 0.3).map(digest),
    "sliding_window": lambda r, d: d.sliding_window(
        r.randint(1, 3), r.randint(1, 4), r.randint(1, 2)
    ).map(digest),
    "sliding_window, in runs": lambda r, d: in_runs(
        d.map({"x": hr.col(), "run": hr.col() // 8}), r
    ),
}
