"""The TFRecord workload's 40 columns in zstd Parquet: shuffle 250,000, batch 4,096 to NumPy."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.photographs import CACHE, building
from bench.targets import OURS, Faster, PeakMemory
from bench.workloads.tfrecord import DTYPES, values

WINDOW, BATCH = 250_000, 4_096
Columns = dict[str, NDArray[Any]]


def shards(count: int, files: int) -> list[str]:
    """Files of one row group each, with pyarrow's default encodings."""
    folder = CACHE / f"parquet-{count}-in-{files}"
    if not folder.exists():
        import pyarrow as pa
        import pyarrow.parquet as pq

        print(f"writing {count:,} rows to {folder}", file=sys.stderr)
        with building(folder) as draft:
            for shard, rows in enumerate(np.array_split(np.arange(count), files)):
                table = pa.table({name: values(name, rows) for name in DTYPES})
                pq.write_table(table, draft / f"{shard}.parquet", len(rows), compression="zstd")
    return sorted(map(str, folder.iterdir()))


def ours(paths: list[str]) -> Dataset:
    import headrace as hr

    return hr.read_parquet(paths).shuffle(WINDOW).batch(BATCH)


class PyArrowLoop:
    """Reads a window on all cores, gathers it a column at a time, and yields views of that.

    With `overlap`, the next window is read meanwhile, and columns are gathered in parallel.
    """

    def __init__(self, paths: list[str], overlap: bool) -> None:
        import pyarrow.parquet as pq

        self.open, self.paths, self.overlap = pq.ParquetFile, paths, overlap

    def windows(self) -> Iterator[Any]:
        for path in self.paths:
            yield from self.open(path, memory_map=True).iter_batches(WINDOW)

    def shuffled(self) -> Iterator[Columns]:
        windows, generator = self.windows(), np.random.default_rng()
        with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(CORES) as pool:
            window = next(windows)
            while window is not None:
                coming = reader.submit(next, windows, None) if self.overlap else None
                take = partial(np.take, indices=generator.permutation(len(window)), mode="wrap")
                arrays = [column.to_numpy() for column in window.columns]
                gathered = pool.map(take, arrays) if self.overlap else map(take, arrays)
                yield dict(zip(window.schema.names, gathered, strict=True))
                window = coming.result() if coming else next(windows, None)

    def __iter__(self) -> Iterator[Columns]:
        rest: Columns = {}
        for window in self.shuffled():
            start, size = 0, len(window["row"])
            if rest:
                start = BATCH - len(rest["row"])
                yield {k: np.concatenate([rest[k], v[:start]]) for k, v in window.items()}
            end = size - (size - start) % BATCH
            for first in range(start, end, BATCH):
                yield {k: v[first : first + BATCH] for k, v in window.items()}
            rest = {k: v[end:] for k, v in window.items()} if end < size else {}
        if rest:
            yield rest


def check(distinct: int, dataset: Dataset, count: int) -> None:
    seen, sizes = np.zeros(distinct, np.int64), []
    for number, batch in enumerate(dataset):
        rows = batch["row"]
        require({k: v.dtype.name for k, v in batch.items()} == DTYPES, "the columns are wrong")
        if number % 16 == 0:
            right = all(np.array_equal(batch[name], values(name, rows)) for name in DTYPES)
            require(right, "a value is not that of its row")
        if number == 0:
            require(np.ptp(rows) > 0.9 * WINDOW, "the first batch is not from a whole window")
        np.add.at(seen, rows, 1)
        sizes.append(len(rows))
    require(set(sizes[:-1]) == {BATCH}, "the batches have the wrong sizes")
    require(np.all(seen == count // distinct), "the epoch is not each row once")


def cases(quick: bool) -> list[Case]:
    windows = 2 if quick else 8
    count = windows * WINDOW
    paths, verify, show = shards(count, windows), partial(check, count), per_second("rows")

    def against_pyarrow(name: str, paths: list[str]) -> Case:
        peers = [
            Contender("pyarrow", partial(PyArrowLoop, paths, overlap=False)),
            Contender("pyarrow, overlapped", partial(PyArrowLoop, paths, overlap=True)),
        ]
        contenders = [Contender(OURS, partial(ours, paths)), *peers]
        return Case(name, count, contenders, [Faster(1.5, [p.name for p in peers])], verify, show)

    small = Contender(OURS, partial(ours, paths))
    large = Contender(f"{OURS}, 10 x the data", partial(ours, paths * 10), items=10 * count)
    growth = PeakMemory(1.1, small.name, contender=large.name)
    return [
        against_pyarrow("Parquet", paths),
        against_pyarrow("Parquet, one row group", shards(count, 1)),
        Case("Parquet, by data size", count, [small, large], [growth], verify, show),
    ]
