"""A pipeline without a seed follows TensorFlow's."""

import keras
import pytest
import tensorflow as tf

import headrace as hr


@pytest.mark.parametrize("seed", [tf.random.set_seed, keras.utils.set_random_seed])
def test_an_unseeded_shuffle_follows_the_frameworks_seed_without_advancing_it(seed):
    def run(number, datasets):
        seed(number)
        orders = [tuple(hr.Dataset.range(100).shuffle()) for _ in range(datasets)]
        return orders, float(tf.random.uniform(()))

    (orders, drawn), (others, _) = run(0, 2), run(1, 2)
    assert run(0, 2) == (orders, drawn) and run(0, 0) == ([], drawn)
    assert len({*orders, *others}) == 4
