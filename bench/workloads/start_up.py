"""From `import headrace` to the first batch, in a new interpreter. NumPy's import is counted."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

from bench import image_task
from bench.case import Case, Contender, Dataset, require
from bench.targets import OURS, Within

PROGRAM = """
import sys, time
start = time.perf_counter()
import headrace as hr
images, labels = next(iter({dataset}))
print(len(labels), time.perf_counter() - start)
"""
NUMBERS = "hr.Dataset.range(1000).enumerate().batch(64)"
IMAGES = """hr.read_webdataset(sys.argv[1:], shuffle_files=True).shuffle(512).map(
    (hr.col("jpg").decode_image().random_resized_crop(224), hr.col("cls"))).batch(64)"""


class NewProcess:
    """Yields the length of the first batch, and the seconds that it took."""

    def __init__(self, dataset: str, arguments: list[str]) -> None:
        self.command = [sys.executable, "-c", PROGRAM.format(dataset=dataset), *arguments]

    def __iter__(self) -> Iterator[tuple[int, float]]:
        length, seconds = subprocess.check_output(self.command).split()
        yield int(length), float(seconds)


def check(dataset: Dataset, items: int) -> None:
    require([length for length, _ in dataset] == [items], "the first batch is not whole")


def seconds_of(dataset: Dataset) -> float:
    return float(sum(seconds for _, seconds in dataset))


def cases(quick: bool) -> list[Case]:
    shards = image_task.data(quick).shards
    return [
        Case(
            f"Import and first batch, {name}",
            64,
            [Contender(OURS, partial(NewProcess, dataset, shards))],
            [Within(1, 0.3, "0.3 s")],
            check,
            lambda seconds, _: f"{1000 * seconds:.0f} ms",
            seconds_of,
        )
        for name, dataset in (("numbers", NUMBERS), ("images", IMAGES))
    ]
