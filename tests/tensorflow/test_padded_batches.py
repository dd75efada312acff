"""Padded batches and buckets give tf.data's elements in tf.data's order, on seeded random cases."""

import random

import numpy as np
import pytest
import tensorflow as tf

import headrace as hr

SIGNATURE = {
    "id": tf.TensorSpec((), tf.int64),
    "ids": tf.TensorSpec((None,), tf.int32),
    "pair": (tf.TensorSpec((None, None, 2), tf.float32), tf.TensorSpec((2,), tf.uint8)),
    "words": tf.TensorSpec((None,), tf.string),
}
VALUES = {"id": np.int64(0), "ids": -1, "pair": (0.1, np.uint8(255)), "words": "<pad>"}


def examples(seed):
    rng = np.random.default_rng(seed)
    for i in range(rng.integers(0, 40)):
        yield {
            "id": i,
            "ids": rng.integers(1, 99, rng.integers(0, 12), np.int32),
            "pair": (
                rng.random((*rng.integers(0, 4, 2), 2), np.float32),
                rng.integers(0, 9, 2, np.uint8),
            ),
            "words": np.array([b"w" * n for n in range(rng.integers(0, 4))], object),
        }


def both(seed):
    return (
        hr.Dataset.from_generator(lambda: examples(seed), SIGNATURE),
        tf.data.Dataset.from_generator(lambda: examples(seed), output_signature=SIGNATURE),
    )


def plain(dataset):
    def describe(value):
        return str(value.dtype), value.shape, value.tolist()

    return [tf.nest.map_structure(describe, batch) for batch in dataset.as_numpy_iterator()]


@pytest.mark.parametrize("seed", range(16))
def test_padded_batch(seed):
    r = random.Random(seed)
    shapes = {
        "id": r.choice([(), []]),
        "ids": r.choice([[None], [-1], 11, (15,), tf.TensorShape([12])]),
        "pair": ([r.choice([None, 3]), r.choice([None, 5]), r.choice([None, 2, 3])], [3]),
        "words": r.choice([[None], [4]]),
    }
    arguments = r.randint(1, 7), r.choice([None, shapes]), r.choice([None, VALUES]), seed % 3 == 0
    ours, theirs = (dataset.padded_batch(*arguments) for dataset in both(seed))
    assert plain(ours.to_tensorflow()) == plain(theirs)


@pytest.mark.parametrize("seed", range(10))
def test_buckets_within_each_window(seed):
    r = random.Random(seed)
    boundaries = sorted(r.sample(range(1, 12), r.randint(1, 4)))
    sizes = [r.randint(1, 5) for _ in range(len(boundaries) + 1)]
    values, drop, window = r.choice([None, VALUES]), seed % 3 == 0, r.choice([17, 100_000])
    ours, theirs = both(seed)
    want = []
    for start in range(0, 40, window):
        want += plain(
            theirs.skip(start)
            .take(window)
            .bucket_by_sequence_length(
                lambda e: tf.shape(e["ids"])[0], boundaries, sizes, None, values, False, False, drop
            )
        )
    got = ours.bucket_by_sequence_length("ids", boundaries, sizes, values, drop, window)
    assert plain(got.to_tensorflow()) == want


def lists():
    rows = [[1, 2, 3], [], [4], [5, 6]]
    ragged = hr.Ragged(np.arange(1, 7, dtype=np.int32), [0, 3, 3, 4, 6])
    return rows, hr.Dataset.from_tensor_slices({"ids": ragged})


def test_a_batch_of_lists_is_a_ragged_tensor_and_pads_as_one():
    rows, dataset = lists()
    (ragged,) = dataset.batch(4).to_tensorflow()
    (padded,) = dataset.padded_batch(4, padding_values=-1).to_tensorflow()
    assert ragged["ids"].to_list() == rows
    np.testing.assert_array_equal(padded["ids"], ragged["ids"].to_tensor(-1))


def test_the_specs_know_the_sizes_that_were_fixed():
    _, dataset = lists()
    for ours, shape in [
        (dataset.padded_batch(2), (None, None)),
        (dataset.padded_batch(2, {"ids": 8}, drop_remainder=True), (2, 8)),
        (dataset.bucket_by_sequence_length("ids", [2], [2, 2]), (None, None)),
        (dataset.pack("ids", 4).batch(2), (None, 4)),
    ]:
        batches = ours.to_tensorflow()
        assert batches.element_spec["ids"] == tf.TensorSpec(shape, tf.int32)
        assert sum(int(tf.reduce_sum(batch["ids"])) for batch in batches) == 21
