"""Hashed ids agree with TensorFlow's, so that trained embeddings carry over."""

import numpy as np
import pytest
import tensorflow as tf

import headrace as hr


def hashed(values, buckets):
    ds = hr.Dataset.from_tensor_slices({"x": values})
    (batch,) = ds.map(hr.col("x").hash_bucket(buckets)).batch(len(values))
    return batch


@pytest.mark.parametrize("buckets", [1, 1000, 2**63 - 1])
def test_text_of_every_length_hashes_as_in_tensorflow(buckets):
    rng = np.random.default_rng(0)
    for values in ([rng.bytes(n) for n in [*range(300), 5000]], ["", "cat", "naïve", "猫"]):
        want = tf.strings.to_hash_bucket_fast(values, buckets).numpy()
        np.testing.assert_array_equal(hashed(np.array(values, object), buckets), want, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint8", "uint64"])
def test_integers_hash_as_their_decimal_text(dtype):
    info = np.iinfo(dtype)
    drawn = np.random.default_rng(1).integers(info.min, info.max, 200, dtype=dtype)
    values = np.concatenate([drawn, np.array([0, info.min, info.max], dtype)])
    want = tf.strings.to_hash_bucket_fast([str(v) for v in values], 100_003).numpy()
    np.testing.assert_array_equal(hashed(values, 100_003), want, strict=True)
