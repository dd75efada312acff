"""read_tfrecord gives what tf.io.parse_example does, on files that TensorFlow wrote."""

import random

import numpy as np
import pytest
import tensorflow as tf
from support.tfrecords import example

import headrace as hr

FEATURES = {
    "id": tf.io.FixedLenFeature([], tf.int64),
    "image/encoded": tf.io.FixedLenFeature((), tf.string, b"\xff\0"),
    "image/object/bbox/weight": tf.io.FixedLenFeature([1], tf.float32, [float("-inf")]),
    "matrix": tf.io.FixedLenFeature(tf.TensorShape([2, 3]), tf.int64, tf.ones((2, 3), tf.int64)),
    "pair": tf.io.FixedLenFeature([2], tf.string, ["a", "é"]),
    "scores": tf.io.VarLenFeature(tf.float32),
    "tokens": tf.io.RaggedFeature(tf.int64, row_splits_dtype=tf.int64),
    "words": tf.io.VarLenFeature(tf.string),
}


def random_features(r):
    def integers(n):
        return [r.choice([1, -1]) * r.getrandbits(r.randint(1, 63)) for _ in range(n)]

    def floats(n):
        return [r.choice([r.gauss(0, 1e3), float("nan"), -0.0]) for _ in range(n)]

    def texts(n):
        return [r.randbytes(r.choice([0, 3, 200])) for _ in range(n)]

    sizes = [1, 1, 1, 6, 2, r.randint(1, 4), r.randint(1, 90), r.randint(1, 3), 1]
    kinds = [integers, texts, floats, integers, texts, floats, integers, texts, floats]
    entries = zip([*FEATURES, "unwanted"], kinds, sizes, strict=True)
    kept = [(name, kind(n)) for name, kind, n in entries if name == "id" or r.random() < 0.8]
    return dict(r.sample(kept, len(kept)))


def by_tensorflow(features):
    message = tf.train.Example()
    for name, values in features.items():
        kind = {int: "int64_list", float: "float_list", bytes: "bytes_list"}[type(values[0])]
        getattr(message.features.feature[name], kind).value.extend(values)
    return message.SerializeToString()


def unpacked(features):
    return example(features, packed=False)


def write(path, records, compression=""):
    with tf.io.TFRecordWriter(str(path), compression) as writer:
        for record in records:
            writer.write(record)
    return str(path)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
@pytest.mark.parametrize("serialise", [by_tensorflow, example, unpacked])
def test_batches_are_parse_examples(tmp_path, serialise, compression):
    r = random.Random(compression)
    path = write(tmp_path / "a", (serialise(random_features(r)) for _ in range(300)), compression)
    ours = hr.read_tfrecord(path, FEATURES).batch(128).to_tensorflow()
    for got, records in zip(
        ours, tf.data.TFRecordDataset(path, compression).batch(128), strict=True
    ):
        for name, want in tf.io.parse_example(records, FEATURES).items():
            if isinstance(want, tf.SparseTensor):
                want = tf.RaggedTensor.from_sparse(want)
            parts = (tf.nest.flatten(x, expand_composites=True) for x in (got[name], want))
            for ours_part, their_part in zip(*parts, strict=True):
                np.testing.assert_array_equal(ours_part.numpy(), their_part.numpy(), strict=True)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
@pytest.mark.parametrize("sizes", [[], [0], [0x8B1F, 5], [0x9C78], [3_000_000, 0, 70_000] * 2])
def test_raw_records_of_any_size_come_back(tmp_path, compression, sizes):
    """Two of the sizes, as a file's first bytes, are the signatures of gzip and zlib."""
    records = [bytes([i]) * size for i, size in enumerate(sizes)]
    path = write(tmp_path / "a", records, compression)
    assert [row["record"] for row in hr.read_tfrecord(path)] == records


def test_cycle_length_is_num_parallel_reads(tmp_path):
    paths = [write(tmp_path / f"{n}", [b"%d.%d" % (n, i) for i in range(n)]) for n in (2, 5, 3, 4)]
    theirs = tf.data.TFRecordDataset(paths, num_parallel_reads=2).as_numpy_iterator()
    assert [row["record"] for row in hr.read_tfrecord(paths, cycle_length=2)] == list(theirs)


@pytest.mark.parametrize(
    "feature",
    [
        tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
        tf.io.SparseFeature("index", "value", tf.float32, 9),
        tf.io.RaggedFeature(tf.int64, partitions=[tf.io.RaggedFeature.RowLengths("n")]),
    ],
)
def test_other_kinds_of_feature_are_refused(tmp_path, feature):
    with pytest.raises(hr.PlanError, match=f"{type(feature).__name__}.*Use.*VarLenFeature"):
        hr.read_tfrecord(write(tmp_path / "a", []), {"x": feature})
