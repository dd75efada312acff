"""read_tfrecord: its arguments, and damaged files. tests/tensorflow compares its values."""

import gzip
import pickle
import struct
import zlib

import numpy as np
import pyarrow as pa
import pytest
from support.tfrecords import checked, example, frame

import headrace as hr

Fixed, VarLen = hr.FixedLenFeature, hr.VarLenFeature
NUMBER = {"n": Fixed((), "int64")}
COMPRESSIONS = [gzip.compress, zlib.compress, lambda data: pa.compress(data, "zstd", asbytes=True)]


def numbered(numbers):
    return frame(example({"n": [n]}) for n in numbers)


def numbers(dataset):
    return [row["n"] for row in dataset]


@pytest.fixture
def write(tmp_path):
    def write(data, name="a.tfrecord"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write


def test_without_features_records_are_bytes(write):
    records = [b"", b"\x1f\x8b", bytes(range(256)) * 9]
    assert list(hr.read_tfrecord(write(frame(records)))) == [{"record": r} for r in records]


def test_each_kind_of_feature_has_its_type_in_a_batch(write):
    full = {"m": [1, 2, 3, 4], "f": [0.5], "b": [b"\xff\0"], "s": ["é".encode()], "v": [7, -8]}
    features = {
        "m": Fixed((2, 2), np.int64, np.eye(2, dtype=int)),
        "f": Fixed([], "float32", float("nan")),
        "b": Fixed((), bytes, b"\xfe\0"),
        "s": Fixed((), str, "none"),
        "v": VarLen("int64"),
    }
    dataset = hr.read_tfrecord(write(frame([example(full), example({})])), features).batch(2)
    for same in (
        dataset,
        pickle.loads(pickle.dumps(dataset)),
        hr.Dataset.from_json(dataset.to_json()),
    ):
        (batch,) = same
        assert list(batch) == list(features)
        assert batch["m"].tolist() == [[[1, 2], [3, 4]], [[1, 0], [0, 1]]]
        np.testing.assert_array_equal(batch["f"], np.float32([0.5, np.nan]), strict=True)
        assert batch["b"].tolist() == [b"\xff\0", b"\xfe\0"]
        assert batch["s"].tolist() == ["é", "none"]
        assert (batch["v"].values.tolist(), batch["v"].offsets.tolist()) == ([7, -8], [0, 2, 2])


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ({}, "features= is empty"),
        (["n"], "must be a dict"),
        ({"n": "int64"}, 'feature "n".*Use FixedLenFeature'),
        ({"n": Fixed((), "int32")}, 'feature "n".*cannot hold "int32".*cast'),
        ({"n": Fixed((), "number")}, 'feature "n".*not a dtype'),
        ({"n": Fixed((None,), "int64")}, 'feature "n".*VarLenFeature'),
        ({"n": Fixed((-1,), "int64")}, 'feature "n".*VarLenFeature'),
        ({"n": Fixed((), "int64", 0.5)}, 'feature "n".*default 0.5'),
        ({"n": Fixed((3,), "int64", [1, 2])}, 'feature "n".*default has 2 values'),
    ],
)
def test_a_wrong_feature_is_a_plan_error(write, features, message):
    with pytest.raises(hr.PlanError, match=message):
        hr.read_tfrecord(write(b""), features)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (example({"m": [1]}), 'no feature "n".*default_value'),
        (example({"n": [1.0]}), "Declare it as float32"),
        (example({"n": [1, 2]}), "has 2 values.*VarLenFeature"),
        (b"plain text", "not a tf.train.Example"),
    ],
)
def test_a_record_that_does_not_fit_is_named_after_a_shuffle(write, record, message):
    path = write(numbered([0, 1]) + frame([record]) + numbered([3]))
    dataset = hr.read_tfrecord(path, NUMBER).shuffle(4)
    with pytest.raises(hr.DataError, match=f"a.tfrecord, record 2: .*{message}"):
        list(dataset)
    assert sorted(numbers(dataset.ignore_errors())) == [0, 1, 3]


@pytest.mark.parametrize("compress", COMPRESSIONS)
def test_every_member_of_a_compressed_file_is_read(write, compress):
    data = numbered(range(50))
    path = write(compress(data[:333]) + compress(data[333:]))
    assert numbers(hr.read_tfrecord(path, NUMBER)) == list(range(50))


@pytest.mark.parametrize("compress", [bytes, *COMPRESSIONS])
def test_a_file_cut_short_is_never_a_short_epoch(write, compress):
    data = compress(numbered(range(3)))
    between_records = {len(numbered(range(n))) for n in range(3)} if compress is bytes else set()
    for size in set(range(1, len(data))) - between_records:
        with pytest.raises(hr.DataError, match=r"a\.tfrecord.*cut short"):
            list(hr.read_tfrecord(write(data[:size]), NUMBER))


def test_damage_to_any_byte_is_counted_and_the_next_file_is_read(write):
    good, size = write(numbered([9]), "b.tfrecord"), len(numbered([0]))
    for place in range(size):
        data = bytearray(numbered(range(3)))
        data[size + place] ^= 0x10
        dataset = hr.read_tfrecord([write(data), good], NUMBER)
        with pytest.raises(hr.DataError, match=r"a\.tfrecord.*checksum"):
            list(dataset)
        # Without its length, the record hides where the next one starts.
        dataset = dataset.ignore_errors()
        assert numbers(dataset) == ([0, 9] if place < 12 else [0, 2, 9])
        assert dataset.stats()["skipped"] == 1


def test_a_record_over_the_limit_is_refused_before_it_is_allocated(write):
    dataset = hr.read_tfrecord(write(checked(struct.pack("<Q", 2**30 + 1)) + bytes(99)))
    with pytest.raises(hr.DataError, match="record 0.*1073741825 bytes.*max_record_bytes"):
        list(dataset)
    assert dataset.stats()["peak_bytes"] < 2**22


def test_a_folder_gives_the_files_that_are_named_like_tfrecords(write, tmp_path):
    write(numbered([0]), "test-00000-of-00001")
    write(b"", "train.tfrecord-00000-of-00002")
    write(gzip.compress(numbered([1])), "valid.tfrecords.gz")
    write(b"{}", "dataset_info.json")
    assert numbers(hr.read_tfrecord(tmp_path, NUMBER)) == [0, 1]


def test_a_state_notices_another_default(write):
    path = write(frame([example({})] * 3))
    first, second = (iter(hr.read_tfrecord(path, {"n": Fixed((), "int64", n)})) for n in (1, 2))
    with pytest.raises(hr.StateError):
        second.load_state_dict(first.state_dict())


def test_select_leaves_the_other_features_unread(write):
    dataset = hr.read_tfrecord(write(numbered([5])), {"absent": Fixed((), "int64"), **NUMBER})
    assert list(dataset.select("n")) == [{"n": 5}]
