"""A PyTorch map-style dataset whose transform is pure Python: full shuffle, batch 64.

Both loaders keep their worker processes between epochs, and the check has started them.
"""

from functools import partial
from typing import Any

import numpy as np

from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.targets import OURS, Faster

BATCH = 64


class Samples:
    """Each sample takes `rounds` steps of a generator in Python, and is a tensor and a label."""

    def __init__(self, count: int, rounds: int, shape: tuple[int, ...], dtype: str) -> None:
        self.count, self.rounds, self.shape, self.dtype = count, rounds, shape, dtype

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Any, int]:
        import torch

        state = index
        for _ in range(self.rounds):
            state = (state * 75 + 74) % 65537
        return torch.from_numpy(np.full(self.shape, state % 256, self.dtype)), index


def ours(samples: Samples, workers: int) -> Dataset:
    import headrace as hr

    loaded = hr.Dataset.from_sequence(samples, workers, executor="process")
    return loaded.shuffle().batch(BATCH).to_torch()


def data_loader(samples: Samples, workers: int, ahead: int) -> Dataset:
    from torch.utils.data import DataLoader

    dataset: Any = samples
    options: Any = {"num_workers": workers, "prefetch_factor": ahead, "persistent_workers": True}
    return DataLoader(dataset, BATCH, shuffle=True, **options)


def check(samples: Samples, dataset: Dataset, count: int) -> None:
    seen: list[int] = []
    for x, y in dataset:
        expected = samples[int(y[-1])][0]
        require(len(x) == min(BATCH, count - len(seen)), "a batch has the wrong size")
        require(x.dtype == expected.dtype and x[-1].equal(expected), "a sample is wrong")
        seen += y.tolist()
    require(seen != sorted(seen) == [*range(count)], "the epoch is not a shuffle of the samples")


def case(name: str, samples: Samples, workers: int) -> Case:
    peers = [
        Contender(f"DataLoader, prefetch {ahead}", partial(data_loader, samples, workers, ahead))
        for ahead in (2, 8)
    ]
    return Case(
        f"Python dataset, {name}, workers: {workers}",
        len(samples),
        [Contender(OURS, partial(ours, samples, workers)), *peers],
        [Faster(1.1, [peer.name for peer in peers])],
        partial(check, samples),
        per_second("samples"),
    )


def cases(quick: bool) -> list[Case]:
    batches = BATCH * CORES // (8 if quick else 1)
    small = Samples(48 * batches, 2_000, (32,), "float32")
    return [
        case("small results", small, CORES),
        case("small results", Samples(len(small) // CORES, 2_000, (32,), "float32"), 1),
        case("uint8 images", Samples(8 * batches, 10_000, (224, 224, 3), "uint8"), CORES),
        case("float32 images", Samples(6 * batches, 10_000, (3, 224, 224), "float32"), CORES),
    ]
