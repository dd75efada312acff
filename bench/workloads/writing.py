"""Rows in memory to files on the disk: Parquet with zstd, and tar shards. All sync their files."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import Case, Contender, Dataset, per_second, require
from bench.photographs import CACHE
from bench.targets import OURS, Faster
from bench.workloads.tfrecord import DTYPES, values

Write = Callable[[Path], object]


def columns(count: int) -> Any:
    import pyarrow as pa

    return pa.table({name: values(name, np.arange(count)) for name in DTYPES})


def documents(count: int) -> Any:
    import pyarrow as pa

    generator = np.random.default_rng(0)
    ends = np.cumsum(np.r_[0, generator.integers(1, 1000, count)])
    tokens = (generator.zipf(1.2, ends[-1]) % 50_000).astype("int32")
    return pa.table({"input_ids": pa.LargeListArray.from_arrays(ends, tokens)})


def samples(count: int) -> Any:
    import pyarrow as pa

    generator = np.random.default_rng(0)
    files = [generator.bytes(size) for size in generator.integers(50_000, 150_000, count)]
    return pa.table({"jpg": files, "cls": np.arange(count)})


def ours(method: str, table: Any) -> Write:
    import headrace as hr

    return partial(getattr(hr.Dataset.from_arrow(table), method), progress=False)


def pyarrow(table: Any) -> Write:
    import pyarrow.parquet as pq

    options = {"compression": "zstd", "use_dictionary": False}
    return lambda folder: pq.write_table(table, folder / "a.parquet", **options)


def polars(table: Any) -> Write:
    import polars as pl

    frame = pl.DataFrame(table)
    return lambda folder: frame.write_parquet(folder / "a.parquet", compression_level=1)


def webdataset(table: Any) -> Write:
    import webdataset as wds

    rows = table.to_pylist()

    def write(folder: Path) -> None:
        with wds.TarWriter(str(folder / "a.tar")) as shard:
            for number, row in enumerate(rows):
                shard.write({"__key__": f"{number:09d}", **row})

    return write


class Writing:
    """Each epoch writes the table to an empty folder, and yields that."""

    def __init__(self, writer: Callable[[Any], Write], make: Callable[[int], Any], count: int):
        self.table = make(count)
        self.write = writer(self.table)

    def __iter__(self) -> Iterator[Path]:
        folder = CACHE / f"writing-{os.getpid()}"
        folder.mkdir(parents=True)
        try:
            self.write(folder)
            for path in folder.glob("[!.]*"):
                with path.open() as file:
                    os.fsync(file.fileno())
            yield folder
        finally:
            shutil.rmtree(folder)


def check(dataset: Dataset, count: int) -> None:
    import pyarrow as pa

    import headrace as hr

    assert isinstance(dataset, Writing)
    for folder in dataset:
        read = hr.read_webdataset if any(folder.glob("*.tar")) else hr.read_parquet
        back = pa.table(read(folder, dataset.table.column_names))
        require(back.cast(dataset.table.schema).equals(dataset.table), "the files differ")


def cases(quick: bool) -> list[Case]:
    def case(name: str, make: Callable[[int], Any], count: int, method: str, *peers: Any) -> Case:
        count //= 4 if quick else 1
        writers = {OURS: partial(ours, method), **{peer.__name__: peer for peer in peers}}
        contenders = [Contender(n, partial(Writing, w, make, count)) for n, w in writers.items()]
        return Case(
            name, count, contenders, [Faster(1, list(writers)[1:])], check, per_second("rows")
        )

    return [
        case("Writing Parquet, 40 columns", columns, 1_000_000, "write_parquet", pyarrow, polars),
        case("Writing Parquet, tokens", documents, 60_000, "write_parquet", pyarrow, polars),
        case("Writing tar, 100 kB samples", samples, 3_000, "write_webdataset", webdataset),
    ]
