"""shuffle() of files that are read by index: in the page cache, on a cold disk, and in S3.

The offsets have been found before the clock starts, for the DataLoader as for Headrace.
"""

import json
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bench import image_task, photographs, stores
from bench.case import CORES, Case, Contender, Dataset, per_second, require, time_epochs
from bench.targets import OURS, Faster, WithinMemory
from bench.workloads.remote import link_to

if TYPE_CHECKING:
    import headrace as hr

STREAMING, LOADER = "streaming, shuffle(512)", "DataLoader"
BATCH, RECORD_BYTES, SHARDS = 256, 1024, 4


def records(count: int) -> Path:
    """Write shards of JSON Lines, whose lengths vary about 1 KB, and the offsets of each."""
    folder = photographs.CACHE / f"records-{count}"
    if not folder.exists():
        rng = np.random.default_rng(0)
        letters = rng.integers(97, 123, 1 << 20, np.uint8).tobytes()
        with photographs.building(folder) as draft:
            for shard, ids in enumerate(np.array_split(np.arange(count), SHARDS)):
                starts = rng.integers(0, len(letters) - 2 * RECORD_BYTES, len(ids))
                sizes = rng.integers(RECORD_BYTES // 2, RECORD_BYTES * 3 // 2, len(ids))
                lines = [
                    b'{"id": %d, "text": "%s"}\n' % (number, letters[start : start + size - 26])
                    for number, start, size in zip(ids, starts, sizes, strict=True)
                ]
                (draft / f"{shard}.jsonl").write_bytes(b"".join(lines))
                np.save(draft / f"{shard}.npy", np.cumsum([0, *map(len, lines)]))
    return folder


def numbered_lines(count: int) -> Path:
    """Write a file whose lines are their own numbers, in 8 digits."""
    folder = photographs.CACHE / f"numbers-{count}"
    if not folder.exists():
        block = 10_000
        lines = np.frombuffer(b"".join(b"%08d\n" % i for i in range(block)), np.uint8)
        lines = lines.reshape(block, 9).copy()
        with photographs.building(folder) as draft, (draft / "numbers.txt").open("wb") as out:
            for high in range(count // block):
                lines[:, :4] = np.frombuffer(b"%04d" % high, np.uint8)
                out.write(lines.tobytes())
    return folder / "numbers.txt"


class ByOffsets:
    """A map-style dataset that reads a batch of records with one pread each."""

    def __init__(self, folder: Path, decode: Callable[[list[bytes]], Any]) -> None:
        bounds = [np.load(folder / f"{shard}.npy") for shard in range(SHARDS)]
        files = [os.open(folder / f"{shard}.jsonl", os.O_RDONLY) for shard in range(SHARDS)]
        self._reads = np.concatenate(
            [
                np.column_stack([np.full(len(b) - 1, file), np.diff(b), b[:-1]])
                for file, b in zip(files, bounds, strict=True)
            ]
        )
        self._decode = decode

    def __len__(self) -> int:
        return len(self._reads)

    def __getitem__(self, rows: list[int]) -> Any:
        return self._decode([os.pread(*read) for read in self._reads[rows].tolist()])


def as_objects(lines: list[bytes]) -> dict[str, Any]:
    rows = [json.loads(line) for line in lines]
    return {"id": np.array([row["id"] for row in rows]), "text": [row["text"] for row in rows]}


def as_lines(lines: list[bytes]) -> dict[str, Any]:
    return {"text": [line[:-1].decode() for line in lines]}


def loader(folder: Path, decode: Callable[[list[bytes]], Any], workers: int) -> Dataset:
    from torch.utils.data import BatchSampler, DataLoader, RandomSampler

    dataset: Any = ByOffsets(folder, decode)
    return DataLoader(
        dataset,
        batch_size=None,
        sampler=BatchSampler(RandomSampler(dataset), BATCH, drop_last=False),
        collate_fn=lambda batch: batch,
        num_workers=workers,
        persistent_workers=workers > 0,
        multiprocessing_context="fork" if workers else None,
    )


def shuffled(reader: str, paths: str) -> "hr.Dataset":
    import headrace as hr

    dataset: hr.Dataset = getattr(hr, reader)(paths).shuffle().batch(BATCH)
    return dataset


def images(shards: Sequence[str], whole: bool, link: str = "") -> Dataset:
    if link:
        os.environ.update(stores.environment(link))
    return image_task.pipeline(shards, whole=whole)


def records_from_s3(link: str, count: int) -> Dataset:
    """Without the limit, records so small and few would be streamed into memory."""
    os.environ.update(stores.environment(link))
    batches = shuffled("read_jsonl", f"s3://{stores.PUBLIC}/records/*.jsonl")
    return batches.take(count // BATCH).with_options(memory_limit="32MiB")


def check_records(dataset: Dataset, items: int) -> None:
    ids: list[int] = []
    for batch in dataset:
        ids += list(batch["id"] if "id" in batch else (json.loads(t)["id"] for t in batch["text"]))
    require(len(set(ids)) == len(ids) == items, f"{len(set(ids))} of {len(ids)} records differ")
    require(np.median(np.abs(np.diff(ids))) > max(ids) / 5, "the records are not shuffled")


def check_numbers(count: int, dataset: Dataset, items: int) -> None:
    numbers = np.concatenate([batch["text"].astype(np.int64) for batch in dataset])
    require(len(np.unique(numbers)) == len(numbers) == items, "some lines came twice")
    require(np.median(np.abs(np.diff(numbers))) > count / 5, "the lines are not shuffled")


def from_cold(paths: Sequence[str | Path], dataset: Dataset) -> float:
    """Time an epoch after dropping some files from the page cache."""
    for path in paths:
        with open(path, "rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return time_epochs(dataset)


def image_cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    link = link_to("shards", Path(photos.shards[0]).parent)

    def case(name: str, shards: Sequence[str], link: str = "", **more: Any) -> Case:
        return Case(
            name,
            photos.count,
            [
                Contender(OURS, partial(images, shards, True, link)),
                Contender(STREAMING, partial(images, shards, False, link)),
            ],
            [Faster(0.9, [STREAMING])],
            partial(image_task.check, photos),
            per_second("images"),
            **more,
        )

    return [
        case("Images from tar, shuffle()", photos.shards),
        case("Images from tar, cold", photos.shards, timer=partial(from_cold, photos.shards)),
        case("Images from tar, from S3", [f"s3://{stores.PUBLIC}/shards/*.tar"], link),
    ]


def record_cases(quick: bool) -> list[Case]:
    count, fetched = (65_536, 2_048) if quick else (262_144, 8_192)
    folder = records(count)
    link = link_to("records", records(65_536))

    def case(name: str, reader: str, decode: Callable[[list[bytes]], Any], **more: Any) -> Case:
        peers = [
            Contender(f"{LOADER}, {workers} workers", partial(loader, folder, decode, workers))
            for workers in (0, CORES, 4 * CORES)
        ]
        return Case(
            name,
            count,
            [Contender(OURS, partial(shuffled, reader, f"{folder}/*.jsonl")), *peers],
            [Faster(5, [peer.name for peer in peers])],
            check_records,
            per_second("records"),
            **more,
        )

    cold = partial(from_cold, sorted(folder.glob("*.jsonl")))
    return [
        case("1 KB records of JSON Lines, shuffle()", "read_jsonl", as_objects),
        case("Those records, cold", "read_jsonl", as_objects, timer=cold),
        case("Those records as plain lines", "read_text", as_lines),
        Case(
            "Such records from S3",
            fetched,
            [Contender(OURS, partial(records_from_s3, link, fetched))],
            [],
            check_records,
            per_second("records"),
        ),
    ]


def cases(quick: bool) -> list[Case]:
    count, batches = (1_000_000, 100) if quick else (100_000_000, 2_000)
    lines = str(numbered_lines(count))
    largest = Case(
        f"The first batches of {count:,} lines",
        batches * BATCH,
        [Contender(f"{OURS}, alone", lambda: shuffled("read_text", lines).take(batches))],
        [WithinMemory(256, f"{OURS}, alone")],
        partial(check_numbers, count),
        per_second("records"),
    )
    return [*image_cases(quick), *record_cases(quick), largest]
