"""The steps that join and number datasets give tf.data's elements, on seeded random plans."""

import random

import numpy as np
import pytest
import tensorflow as tf
from test_operators import assert_agree

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")


def numbers(r, Dataset, depth):
    """Return a random plan of int64 scalars, built alike in either library."""
    if depth == 0:
        start = r.randrange(1000)
        return Dataset.range(start, start + r.choice([0, 1, 5, 9, 20, 40, 70]))
    a, b, n = numbers(r, Dataset, depth - 1), numbers(r, Dataset, depth - 1), r.randint(1, 5)
    return r.choice(
        [
            lambda: a.concatenate(b),
            lambda: a.skip(n).concatenate(a),
            lambda: a.batch(n).concatenate(b.batch(3, True)).skip(1).unbatch(),
            lambda: Dataset.zip(a, b.repeat(2)).map(lambda x, y: x * 7 + y),
            lambda: Dataset.zip(a, a.skip(n)).map(lambda x, y: x * 7 + y),
            lambda: a.enumerate(n).shard(2, 1).map(lambda i, x: i * 7 + x),
            lambda: a.take(9).flat_map(lambda x: Dataset.range(x, x + x % n)),
            lambda: a.filter(lambda x: x % n == 0).concatenate(b),
        ]
    )()


ENDINGS = {
    "zip": lambda D, a, b: D.zip(a, b, a),
    "zip of one": lambda D, a, b: D.zip(a),
    "zip of a tuple of one": lambda D, a, b: D.zip((a,)),
    "zip of a structure": lambda D, a, b: D.zip({"x": a, "y": (b, {"z": a.repeat()})}),
    "zip, then batch": lambda D, a, b: D.zip((a, b)).batch(4),
    "zip of batches": lambda D, a, b: D.zip(a.batch(4), b.batch(3, True)),
    "zip of batches, unbatched": lambda D, a, b: D.zip(
        a.batch(2, True), b.batch(2, True)
    ).unbatch(),
    "enumerate": lambda D, a, b: D.zip(a, b).enumerate(-2).batch(5),
    "enumerate of batches": lambda D, a, b: a.batch(2, True).batch(3).enumerate(),
    "concatenate of batches": lambda D, a, b: a.batch(4, True).concatenate(b.batch(3)),
    "flat_map of batches": lambda D, a, b: a.take(5).flat_map(lambda x: D.range(x % 7).batch(3)),
    "one weight": lambda D, a, b: D.sample_from_datasets([a, b], [0.0, 1.0]),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("depth", [0, 1, 2])
def test_random_plans(ending, depth):
    def build(Dataset):
        r = random.Random(f"{ending} {depth}")
        return ENDINGS[ending](Dataset, numbers(r, Dataset, depth), numbers(r, Dataset, depth))

    assert_agree(build(hr.Dataset), build(tf.data.Dataset), repr(build(hr.Dataset)))


def test_lengths_and_shapes():
    def cases(D):
        kinds = [D.range(0), D.range(3), D.range(8), D.range(3).repeat()]
        for a in kinds:
            yield a.enumerate()
            for b in kinds:
                yield D.zip(a.batch(2, True), b.batch(3))
                yield a.batch(2, True).concatenate(b.batch(3, True))
                yield a.batch(2, True).concatenate(b.batch(2, True))

    for ours, theirs in zip(cases(hr.Dataset), cases(tf.data.Dataset)):
        converted = ours.to_tensorflow()
        assert converted.element_spec == theirs.element_spec, ours
        assert converted.cardinality() == theirs.cardinality(), ours


@pytest.mark.parametrize("stop", [False, True])
def test_sampling_has_the_same_statistics(stop):
    def counts(D):
        inputs = [D.range(k, k + 1).repeat(size) for k, size in enumerate([3000, 9000, 9000])]
        ds = D.sample_from_datasets(inputs, [0.5, 0.4, 0.1], 0, stop).batch(10**5)
        values = next(iter(ds.as_numpy_iterator()))
        return [len(values), *np.bincount(values[:5000]), *np.bincount(values[:12_000])]

    np.testing.assert_allclose(counts(hr.Dataset), counts(tf.data.Dataset), rtol=0.03, atol=120)
