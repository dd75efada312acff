"""How the image pipeline scales: speed with threads, and memory with the size of the data."""

import multiprocessing
import os
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from bench import image_task
from bench.case import CORES, Case, Contender, Dataset, Epochs, per_second, require
from bench.photographs import Photographs, building
from bench.targets import OURS, Faster, PeakMemory


def _on_threads(photos: Photographs, threads: int) -> Contender:
    def build() -> Dataset:
        return image_task.pipeline(photos.shards).with_options(threads=threads)

    return Contender(f"{OURS}, threads={threads}", build)


def _count_images(shards: Sequence[str]) -> int:
    return sum(len(labels) for _, labels in image_task.pipeline(shards).with_options(threads=1))


def _in_processes(photos: Photographs, count: int) -> Contender:
    """Each process has a core and some of the shards. They share nothing but the machine, so their
    gain is the most that threads could have. It is far below 2 if two cores are halves of one.
    """

    def build() -> Dataset:
        spawn, cores = multiprocessing.get_context("spawn"), sorted(os.sched_getaffinity(0))
        pools = [
            ProcessPoolExecutor(1, spawn, os.sched_setaffinity, (0, [c])) for c in cores[:count]
        ]

        def epoch() -> list[int]:
            shares = (photos.shards[i :: len(pools)] for i in range(len(pools)))
            started = [pool.submit(_count_images, next(shares)) for pool in pools]
            return [future.result() for future in started]

        return Epochs(epoch)

    return Contender(f"{OURS}, processes={count}", build)


def _check_count(dataset: Dataset, images: int) -> None:
    require(sum(dataset) == images, "the processes did not read each image once")


def _tenfold_shards(photos: Photographs) -> list[str]:
    """Each shard under ten names: ten times the data to a reader, and no more on the disk."""
    folder = photos.root / "tenfold"
    if not folder.exists():
        with building(folder) as draft:
            for number, shard in enumerate(photos.shards * 10):
                (draft / f"{number:05}.tar").symlink_to(Path("../shards") / Path(shard).name)
    return sorted(map(str, folder.iterdir()))


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    check, show = partial(image_task.check, photos), per_second("images")

    curve = [_on_threads(photos, n) for n in (1, 2, 4, 8, 16) if n <= max(2, CORES)]
    doubling = Faster(1.85, [curve[0].name], contender=curve[1].name)

    apart = [_in_processes(photos, n) for n in (1, 2)]

    small = Contender(OURS, partial(image_task.pipeline, photos.shards))
    tenfold = partial(image_task.pipeline, _tenfold_shards(photos))
    large = Contender(f"{OURS}, 10 x the data", tenfold, items=10 * photos.count)
    growth = PeakMemory(1.1, small.name, contender=large.name)
    return [
        Case("Images, by threads", photos.count, curve, [doubling], check, show),
        Case("Images, by processes", photos.count, apart, [], _check_count, show),
        Case("Images, by data size", photos.count, [small, large], [growth], check, show),
    ]
