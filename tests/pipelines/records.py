"""read_tfrecord and list_files."""

import functools
import gzip
from pathlib import Path

from support.tfrecords import example, frame

import headrace as hr

FEATURES = {"n": hr.FixedLenFeature((), "int64"), "items": hr.VarLenFeature("int64")}


@functools.cache
def tfrecords(folder):
    """Three files. Record 4 lacks a feature, 12 is over the limit, and the last is cut short."""
    (folder / "tfrecords").mkdir()
    for shard, numbers in enumerate([range(7), range(7, 9), range(9, 20)]):
        data = frame(
            example({"m" if n == 4 else "n": [n], "items": [n] * (200 if n == 12 else n % 3)})
            for n in numbers
        )
        stored = [data, gzip.compress(data), data[:-1]][shard]
        (folder / "tfrecords" / f"{shard}.tfrecord").write_bytes(stored)
    return folder / "tfrecords"


def read(paths, **options):
    rows = hr.read_tfrecord(paths, FEATURES, max_record_bytes=100, **options)
    return rows.map(hr.col("n") * 10 + hr.col("items").length())


SOURCES = {
    "read_tfrecord": lambda r, folder: read(
        tfrecords(folder), shuffle_files=r.random() < 0.7, cycle_length=r.choice([None, 1, 2])
    ),
    "list_files": lambda r, folder: (
        hr.Dataset.list_files(tfrecords(folder), shuffle=r.random() < 0.7)
        .repeat(4)
        .map(lambda path: int(Path(path).stem))
    ),
    "list_files, interleaved": lambda r, folder: hr.Dataset.list_files(
        tfrecords(folder), shuffle=True
    ).interleave(read, cycle_length=2),
}
