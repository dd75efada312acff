"""The steps that join, number and split datasets."""

import numpy as np

import headrace as hr

from .basic import count_up, fail_on_some, inner_dataset

Dataset = hr.Dataset


def other(r):
    """Return a second input: read by index or not, random or not, failing or not."""
    return r.choice(
        [
            lambda: Dataset.range(100, 100 + r.randint(8, 30)).shuffle(),
            lambda: Dataset.from_tensor_slices(np.arange(200, 221, dtype=np.int16)),
            lambda: Dataset.from_generator(range, args=(300, 317)).map(fail_on_some),
            lambda: Dataset.from_generator(count_up, args=(403,)).shuffle(2).repeat(4),
        ]
    )()


def sample(r, d):
    inputs = [d.take(15), other(r), other(r).take(5)]
    return Dataset.sample_from_datasets(inputs, [3, 2, r.choice([0, 1])], None, r.random() < 0.3)


def sample_batches(r, d):
    return Dataset.sample_from_datasets([d.take(15).batch(2), other(r).batch(3)]).unbatch()


def split(r, source):
    return source.random_split([0.15, 0.1, 0.75], r.randint(0, 9))[r.randint(0, 1)]


FOLD = (hr.col(0) * 31 + hr.col(1)) % 997

SOURCES = {
    "random_split": lambda r, folder: split(r, Dataset.range(150)),
    "random_split, of a stream": lambda r, folder: split(
        r, Dataset.from_generator(range, args=(150,)).map(fail_on_some)
    ),
}

OPERATORS = {
    "zip": lambda r, d: Dataset.zip(d, other(r)).map(FOLD),
    "zip, with itself": lambda r, d: Dataset.zip(d, d.skip(1)).map(FOLD),
    "zip, of batches": lambda r, d: Dataset.zip(d.batch(2), other(r).batch(3)).map(
        lambda x, y: x.sum() + y.sum()
    ),
    "concatenate": lambda r, d: d.take(15).concatenate(other(r)),
    "concatenate, shuffled": lambda r, d: other(r).concatenate(d.take(12)).shuffle(),
    "sample_from_datasets": sample,
    "sample_from_datasets, of batches": sample_batches,
    "enumerate": lambda r, d: d.enumerate(r.randint(-2, 2)).map(FOLD),
    "enumerate, of batches": lambda r, d: d.batch(3).enumerate().map(lambda i, x: x + i).unbatch(),
    "flat_map": lambda r, d: d.take(10).flat_map(inner_dataset),
}
