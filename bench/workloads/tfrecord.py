"""tf.train.Examples of 13 floats and 27 integers: shuffle 50,000, batch 4,096."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.photographs import CACHE, building
from bench.targets import OURS, Faster, PeakMemory

WINDOW, BATCH, SHARDS = 50_000, 4_096, 8
DTYPES = {f"dense_{i}": "float32" for i in range(13)}
DTYPES |= {f"sparse_{i}": "int64" for i in range(26)} | {"row": "int64"}


def values(name: str, rows: NDArray[np.int64]) -> NDArray[Any]:
    """A column's values follow from the row numbers, so the check needs no copy of the data."""
    if name == "row":
        return rows
    column = list(DTYPES).index(name)
    noise: NDArray[Any] = (rows.astype(np.uint64) + (column << 32)) * 0x9E3779B97F4A7C15
    noise = (noise ^ noise >> 29) * 0xBF58476D1CE4E5B9 >> 32
    scaled = noise / 2**32 if DTYPES[name] == "float32" else noise % 10 ** (1 + column % 8)
    return np.asarray(scaled, DTYPES[name])


def write(folder: Path, count: int) -> None:
    import tensorflow as tf

    example = tf.train.Example()
    cells = []
    for name, dtype in DTYPES.items():
        feature = example.features.feature[name]
        cells.append((feature.float_list if dtype == "float32" else feature.int64_list).value)
        cells[-1].append(0)
    for shard, rows in enumerate(np.array_split(np.arange(count), SHARDS)):
        with tf.io.TFRecordWriter(str(folder / f"{shard}.tfrecord")) as writer:
            for row in zip(*(values(name, rows).tolist() for name in DTYPES), strict=True):
                for cell, value in zip(cells, row, strict=True):
                    cell[0] = value
                writer.write(example.SerializeToString())


def shards(count: int) -> list[str]:
    folder = CACHE / f"tfrecord-{count}"
    if not folder.exists():
        print(f"writing {count:,} examples to {folder}", file=sys.stderr)
        spawn = multiprocessing.get_context("spawn")
        with building(folder) as draft, ProcessPoolExecutor(1, spawn) as elsewhere:
            elsewhere.submit(write, draft, count).result()
    return sorted(map(str, folder.iterdir()))


def ours(paths: list[str], to_tensorflow: bool = False) -> Any:
    import headrace as hr

    features = {name: hr.FixedLenFeature((), dtype) for name, dtype in DTYPES.items()}
    batches = hr.read_tfrecord(paths, features).shuffle(WINDOW).batch(BATCH)
    return batches.to_tensorflow() if to_tensorflow else batches


def tf_data(paths: list[str], parallel_reads: int | None) -> Any:
    import tensorflow as tf

    features = {name: tf.io.FixedLenFeature((), dtype) for name, dtype in DTYPES.items()}
    records = tf.data.TFRecordDataset(paths, buffer_size=1 << 20, num_parallel_reads=parallel_reads)
    batches = records.shuffle(WINDOW).batch(BATCH)
    parsed = batches.map(lambda batch: tf.io.parse_example(batch, features), tf.data.AUTOTUNE)
    return parsed.prefetch(tf.data.AUTOTUNE)


def check(distinct: int, dataset: Dataset, count: int) -> None:
    seen = np.zeros(distinct, np.int64)
    sizes: list[int] = []
    for batch in dataset:
        rows = np.asarray(batch["row"])
        require(set(batch) == set(DTYPES), "a batch has other columns")
        for name, dtype in DTYPES.items():
            column = np.asarray(batch[name])
            require(column.dtype == dtype, f"{name} is {column.dtype}")
            require(np.array_equal(column, values(name, rows)), f"{name} has wrong values")
        require(sizes or np.ptp(rows) > WINDOW / 3, "the rows are not shuffled")
        np.add.at(seen, rows, 1)
        sizes.append(len(rows))
    require(set(sizes[:-1]) == {BATCH}, "the batches have the wrong sizes")
    require(np.all(seen == count // distinct), "the epoch is not each example once")


def cases(quick: bool) -> list[Case]:
    count = 100_000 if quick else 500_000
    paths, checked, show = shards(count), partial(check, count), per_second("rows")
    plain = Contender(OURS, partial(ours, paths))
    tensors = Contender(f"{OURS}, to_tensorflow", partial(ours, paths, to_tensorflow=True))
    peers = [
        Contender("tf.data", partial(tf_data, paths, None)),
        Contender("tf.data, parallel reads", partial(tf_data, paths, CORES)),
    ]
    targets = [Faster(4, [peer.name for peer in peers], c.name) for c in (plain, tensors)]

    large = Contender(f"{OURS}, 10 x the data", partial(ours, 10 * paths), items=10 * count)
    growth = PeakMemory(1.1, plain.name, contender=large.name)
    return [
        Case("TFRecord", count, [plain, tensors, *peers], targets, checked, show),
        Case("TFRecord, by data size", count, [plain, large], [growth], checked, show),
    ]
