"""Uncompressed arrays, in order and in a full shuffle, beside indexing a memory map by hand.

The peers map their files, so a file that shrinks kills them with SIGBUS. Ours gives an error.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import Case, Contender, Dataset, per_second, require
from bench.photographs import CACHE
from bench.targets import OURS, Faster

FOLDER = CACHE / "arrays"
SEQUENCE, COLUMNS = 2048, 16


def written(name: str, write: Callable[[Path], object]) -> Path:
    path = FOLDER / name
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        write(draft := path.with_name(f"draft-{name}"))
        draft.rename(path)
    return path


def tokens(rows: int) -> Path:
    def write(path: Path) -> None:
        array = np.random.default_rng(0).integers(0, 50_000, (rows, SEQUENCE), np.uint16)
        array[:, 0] = np.arange(rows)
        np.save(path, array)

    return written(f"tokens-{rows}.npy", write)


def table(rows: int, compression: str | None) -> Path:
    def write(path: Path) -> None:
        import pyarrow as pa

        rng = np.random.default_rng(0)
        columns = {f"x{i}": rng.integers(0, 1000, rows).astype(np.float32) for i in range(COLUMNS)}
        data = pa.table({"value": np.arange(rows), **columns})
        options = pa.ipc.IpcWriteOptions(compression=compression)
        with pa.ipc.new_file(str(path), data.schema, options=options) as writer:
            writer.write_table(data, 65_536)

    return written(f"table-{rows}-{compression}.arrow", write)


def ours(source: str, path: Path, batch: int, shuffle: bool) -> Dataset:
    import headrace as hr

    if source == "from_arrow":
        dataset = hr.Dataset.from_arrow(mapped_table(path))
    else:
        dataset = getattr(hr, source)(path)
    return (dataset.shuffle() if shuffle else dataset).batch(batch)


def mapped_table(path: Path) -> Any:
    import pyarrow as pa

    # With one chunk, take is many times faster. The copy is not timed.
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all().combine_chunks()


class NumPyByIndex:
    def __init__(self, path: Path, batch: int, shuffle: bool) -> None:
        self.array, self.batch = np.asarray(np.load(path, mmap_mode="r")), batch
        self.shuffle = shuffle

    def __iter__(self) -> Iterator[Any]:
        count = len(self.array)
        order = np.random.default_rng().permutation(count) if self.shuffle else np.arange(count)
        for start in range(0, count, self.batch):
            yield {"value": self.array.take(order[start : start + self.batch], axis=0)}


class ArrowTake:
    def __init__(self, path: Path, batch: int) -> None:
        self.table, self.batch = mapped_table(path).to_batches()[0], batch

    def __iter__(self) -> Iterator[Any]:
        order, names = np.random.default_rng().permutation(len(self.table)), self.table.schema.names
        for start in range(0, len(order), self.batch):
            rows = self.table.take(order[start : start + self.batch])
            yield {name: c.to_numpy() for name, c in zip(names, rows.columns, strict=True)}


class ArrowBatches:
    def __init__(self, path: Path, batch: int) -> None:
        self.path, self.batch = path, batch

    def __iter__(self) -> Iterator[Any]:
        import pyarrow as pa

        file = pa.ipc.open_file(pa.memory_map(str(self.path)))
        for number in range(file.num_record_batches):
            rows = file.get_batch(number)
            columns = {name: rows[name].to_numpy() for name in file.schema.names}
            for start in range(0, len(rows), self.batch):
                yield {name: c[start : start + self.batch] for name, c in columns.items()}


def check(shuffled: bool, dataset: Dataset, count: int) -> None:
    # A view would keep its whole batch alive, and count towards the peak memory.
    values = (batch["value"] for batch in dataset)
    numbers = np.concatenate([v.reshape(len(v), -1)[:, 0].copy() for v in values])
    require(np.array_equal(np.sort(numbers), np.arange(count)), "the epoch is not each row once")
    require((numbers[:32].max() > count // 2) == shuffled, "the order is not what was asked for")


def cases(quick: bool) -> list[Case]:
    sequences, rows = (2_000, 100_000) if quick else (65_536, 2_000_000)

    def case(name: str, count: int, shuffled: bool, *contenders: Contender) -> Case:
        targets = [Faster(1, [c.name for c in contenders if not c.ours])]
        return Case(name, count, contenders, targets, partial(check, shuffled), per_second("rows"))

    def reading(source: str, path: Path, batch: int, shuffle: bool) -> Contender:
        return Contender(OURS, partial(ours, source, path, batch, shuffle))

    array, plain = tokens(sequences), table(rows, None)
    take = Contender("pyarrow take, in memory", partial(ArrowTake, plain, 4096))
    return [
        *(
            case(
                f"Arrays: rows of 4 KiB, {'shuffled' if shuffle else 'in order'}",
                sequences,
                shuffle,
                reading("read_npy", array, 256, shuffle),
                Contender("NumPy, mapped", partial(NumPyByIndex, array, 256, shuffle)),
            )
            for shuffle in (False, True)
        ),
        case("Arrow file, shuffled", rows, True, reading("read_arrow", plain, 4096, True), take),
        case("Arrow table, shuffled", rows, True, reading("from_arrow", plain, 4096, True), take),
        *(
            case(
                f"Arrow file, {codec}",
                rows,
                False,
                reading("read_arrow", table(rows, codec), 4096, False),
                Contender("pyarrow", partial(ArrowBatches, table(rows, codec), 4096)),
            )
            for codec in ("lz4", "zstd")
        ),
    ]
