"""How well each shuffle mixes shards that were written class by class: python -m bench.mixing

The figure is the mean number of classes in a batch over whole epochs, and depends on no machine.
A second table gives what blocks cost on Parquet, beside the window that they replace.
"""

import io
import itertools
import statistics
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import webdataset

import headrace as hr

CLASSES, PER_CLASS, WINDOW, BATCH, EPOCHS = 100, 320, 2500, 256, 3  # A shard for each class.
ROWS, GROUP_ROWS, TABLE_WINDOW = 1_000_000, 2000, 100_000

Shuffled = Callable[[Callable[..., hr.Dataset]], hr.Dataset]

OURS: dict[str, Shuffled] = {
    "files only": lambda read: read(shuffle_files=True, cycle_length=1),
    "window": lambda read: read(shuffle_files=True, cycle_length=1).shuffle(WINDOW),
    "window, `cycle_length=8`": lambda read: read(shuffle_files=True).shuffle(WINDOW),
    "window, `cycle_length=32`": lambda read: read(shuffle_files=True, cycle_length=32).shuffle(
        WINDOW
    ),
    "`blocks=32`": lambda read: read().shuffle(WINDOW, blocks=32),
    "`blocks=256`": lambda read: read().shuffle(WINDOW, blocks=256),
    "whole": lambda read: read().shuffle(),
}


def write_shards(folder: Path) -> list[str]:
    for label in range(CLASSES):
        data = b"%d" % label
        with tarfile.open(folder / f"{label:03}.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
            for number in range(PER_CLASS):
                member = tarfile.TarInfo(f"{label}_{number}.cls")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return sorted(map(str, folder.glob("*.tar")))


def classes_per_batch(epochs: Iterable[Iterable[int]]) -> float:
    counts = []
    for epoch in epochs:
        labels = np.fromiter(epoch, int)
        assert (np.bincount(labels) == PER_CLASS).all(), "an epoch must have each record once"
        batches = labels[: len(labels) // BATCH * BATCH].reshape(-1, BATCH)
        counts += [len(set(batch)) for batch in batches.tolist()]
    return statistics.mean(counts)


def our_epochs(shards: list[str], shuffled: Shuffled) -> Iterator[Iterable[int]]:
    dataset = shuffled(lambda **options: hr.read_webdataset(shards, **options))
    batches = dataset.map(hr.col("cls")).batch(BATCH).with_options(seed=0)
    return (itertools.chain.from_iterable(batches) for _ in range(EPOCHS))


def their_epoch(shards: list[str], window: int) -> Iterable[int]:
    """A DataLoader makes each batch in one worker, so more workers would mix no better."""
    samples = webdataset.WebDataset(shards, shardshuffle=len(shards), detshuffle=True, seed=0)
    if window:
        samples = samples.shuffle(window, initial=window, seed=0)
    return (int(sample["cls"]) for sample in samples)


def report_mixing(folder: Path) -> None:
    shards = write_shards(folder)
    print(f"| Shuffle | Classes in a batch of {BATCH} |\n|---|---|")
    for name, shuffled in OURS.items():
        print(f"| {name} | {classes_per_batch(our_epochs(shards, shuffled)):.1f} |")
    for name, window in (("files only", 0), ("files and a buffer", WINDOW)):
        print(f"| webdataset, {name} | {classes_per_batch([their_epoch(shards, window)]):.1f} |")
    print(f"| A true shuffle, in theory | {true_shuffle():.1f} |")


def true_shuffle() -> float:
    records = CLASSES * PER_CLASS
    missed = np.prod(1 - PER_CLASS / (records - np.arange(BATCH)))
    return float(CLASSES * (1 - missed))


def cpu_seconds(dataset: hr.Dataset) -> float:
    start = time.process_time()
    assert sum(len(batch["id"]) for batch in dataset.batch(4096)) == ROWS
    return time.process_time() - start


def report_cost(folder: Path) -> None:
    noise, rows = np.random.default_rng(0), ROWS // 10
    for file in range(10):
        values = pa.FixedSizeListArray.from_arrays(noise.random(rows * 32, np.float32), 32)
        table = pa.table({"id": np.arange(rows) + file * rows, "x": values})
        pq.write_table(table, folder / f"{file}.parquet", GROUP_ROWS, use_dictionary=False)
    paths = folder / "*.parquet"
    shuffles = {
        "window, `shuffle_files=True`": hr.read_parquet(paths, shuffle_files=True).shuffle(
            TABLE_WINDOW
        )
    }
    for blocks in (50, 200):
        name = f"`blocks={blocks}`, runs of {TABLE_WINDOW // blocks:,} rows"
        shuffles[name] = hr.read_parquet(paths).shuffle(TABLE_WINDOW, blocks=blocks)
    print(f"\n| Parquet, row groups of {GROUP_ROWS:,} | CPU seconds for an epoch |\n|---|---|")
    for name, dataset in shuffles.items():
        print(f"| {name} | {min(cpu_seconds(dataset) for _ in range(3)):.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        report_mixing(Path(scratch))
        report_cost(Path(scratch))
