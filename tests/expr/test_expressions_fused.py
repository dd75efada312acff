"""Expressions on small rows in memory run in the jobs that gather them, which must not show."""

import numpy as np
import pytest
from support.resume import run_with_states

import headrace as hr


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("batch", [7, 256])
def test_batches_and_states_are_those_of_the_plain_way(shuffle, batch):
    pixels = np.random.default_rng(0).integers(0, 256, (3_000, 28, 28, 1), np.uint8)
    labels = np.arange(3_000) % 10
    scaled = hr.col(0).random_flip().cast("float32") / 255

    def run(**options):
        rows = hr.Dataset.from_tensor_slices((pixels, labels))
        rows = rows.shuffle() if shuffle else rows
        batches = rows.map((scaled, hr.col(1).one_hot(10), hr.col(1))).batch(batch)
        return run_with_states(batches.with_options(seed=1, **options))

    plain = run(optimize=False)
    assert len(plain[0]) == -(-3_000 // batch)
    assert run(threads=3) == plain
