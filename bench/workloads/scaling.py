"""How the image pipeline scales: speed with threads, and memory with the size of the data."""

from functools import partial
from pathlib import Path

from bench import image_task
from bench.case import CORES, Case, Contender, Dataset, per_second
from bench.photographs import Photographs, building
from bench.targets import OURS, Faster, PeakMemory


def _on_threads(photos: Photographs, threads: int) -> Contender:
    def build() -> Dataset:
        return image_task.pipeline(photos.shards).with_options(threads=threads)

    return Contender(f"{OURS}, threads={threads}", build)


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

    small = Contender(OURS, partial(image_task.pipeline, photos.shards))
    tenfold = partial(image_task.pipeline, _tenfold_shards(photos))
    large = Contender(f"{OURS}, 10 x the data", tenfold, items=10 * photos.count)
    growth = PeakMemory(1.1, small.name, contender=large.name)
    return [
        Case("Images, by threads", photos.count, curve, [doubling], check, show),
        Case("Images, by data size", photos.count, [small, large], [growth], check, show),
    ]
