"""Crosses and multi-hot vectors agree with TensorFlow's and Keras's, so that weights carry over."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from support.formulas import computed

import headrace as hr
from headrace import col

rng = np.random.default_rng(0)
WORDS = ["", "cat", "naïve", "猫", "a long word " * 9]


def test_a_cross_of_single_values_is_that_of_keras():
    words, small = rng.choice(WORDS, 200).tolist(), rng.integers(-9, 9, 200, "int32")
    large = rng.integers(-(2**63), 2**63 - 1, 200)
    want = keras.layers.HashedCrossing(100_003)(tuple(map(tf.constant, (small, words, large))))
    cross = hr.cross_hashed([col("a"), col("b"), col("c")], 100_003)
    np.testing.assert_array_equal(computed(cross, a=small, b=words, c=large), want)


@pytest.mark.parametrize(("buckets", "key"), [(1_000, None), (2**63 - 1, 12_345)])
def test_a_cross_of_lists_is_that_of_tensorflow(buckets, key):
    words = [rng.choice(WORDS, rng.integers(4)).tolist() for _ in range(60)]
    numbers = [rng.integers(99, size=rng.integers(4)).tolist() for _ in range(60)]
    single = rng.integers(9, size=60)
    parts = [tf.ragged.constant(x).to_sparse() for x in (words, single[:, None].tolist(), numbers)]
    want = tf.RaggedTensor.from_sparse(tf.sparse.cross_hashed(parts, buckets, key))
    cross = hr.cross_hashed([col("a"), col("b"), col("c")], buckets, key)
    assert computed(cross, a=words, b=single, c=numbers).to_pylist() == want.to_list()


def test_multi_hot_is_that_of_keras():
    indices = rng.integers(12, size=(50, 4))
    want = keras.layers.CategoryEncoding(12, "multi_hot")(indices)
    (got,) = hr.Dataset.from_tensor_slices(indices).map(col().multi_hot(12)).batch(50)
    np.testing.assert_array_equal(got, want.numpy(), strict=True)
