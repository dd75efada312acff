"""Fashion-MNIST in memory: full shuffle, float32 / 255, batch 256.

The loaders are given examples, and batch them. The contenders "by index" are code that gathers
each batch itself, bare or inside a loader.
"""

import gzip
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import Case, Contender, Dataset, per_second, require
from bench.targets import OURS, Faster

FOLDER = Path("/usr/share/datasets/fashion-mnist")
BATCH = 256


def load(count: int) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    require(FOLDER.is_dir(), f"{FOLDER} is missing. Run: sudo apt install dataset-fashion-mnist")
    pixels = gzip.decompress((FOLDER / "train-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((FOLDER / "train-labels-idx1-ubyte.gz").read_bytes())
    return (
        np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28)[:count].copy(),
        np.frombuffer(labels, np.uint8, offset=8)[:count].astype(np.int64),
    )


def ours(count: int) -> Dataset:
    import headrace as hr

    examples = hr.Dataset.from_tensor_slices(load(count)).shuffle()
    return examples.map((hr.col(0).cast("float32") / 255, hr.col(1))).batch(BATCH).to_torch()


def tf_data(count: int, by_index: bool) -> Any:
    import tensorflow as tf

    images, labels = map(tf.constant, load(count))

    def scale(x: Any, y: Any) -> Any:
        return tf.cast(x, tf.float32) / 255, y

    def gather(rows: Any) -> Any:
        return scale(tf.gather(images, rows), tf.gather(labels, rows))

    source = tf.data.Dataset.from_tensor_slices(tf.range(count) if by_index else (images, labels))
    batches = source.shuffle(count).batch(BATCH)
    return batches.map(gather if by_index else scale, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)


def data_loader(count: int) -> Dataset:
    import torch
    from torch.utils.data import DataLoader, TensorDataset, default_collate

    def collate(examples: list[Any]) -> Any:
        x, y = default_collate(examples)
        return x.float().div_(255), y

    examples = TensorDataset(*map(torch.from_numpy, load(count)))
    return DataLoader(examples, BATCH, shuffle=True, collate_fn=collate)


class TensorsByIndex:
    def __init__(self, count: int) -> None:
        import torch

        self.images, self.labels = map(torch.from_numpy, load(count))
        self.permutation: Callable[[], Any] = partial(torch.randperm, count)

    def __iter__(self) -> Iterator[Any]:
        for rows in self.permutation().split(BATCH):
            yield self.images.index_select(0, rows).float().div_(255), self.labels.take(rows)


def check(dataset: Dataset, count: int) -> None:
    def fingerprints(images: Any, labels: Any) -> list[int]:
        return [hash((x.tobytes(), int(y))) for x, y in zip(images, labels, strict=True)]

    got, sizes = [], []
    for batch in dataset:
        x, y = map(np.asarray, batch)
        require(x.dtype == np.float32 and y.dtype == np.int64, f"got {x.dtype} and {y.dtype}")
        require(x.shape[1:] == (28, 28), f"a batch has shape {x.shape}")
        require(np.abs(x * 255 - np.rint(x * 255)).max() < 1e-3, "pixels are not bytes / 255")
        got += fingerprints(np.rint(x * 255).astype(np.uint8), y)
        sizes.append(len(x))
    expected = fingerprints(*load(count))
    require(set(sizes[:-1]) == {BATCH}, "the batches have the wrong sizes")
    require(sorted(got) == sorted(expected), "the epoch is not each example once")
    require(set(got[:BATCH]) & set(expected[count // 2 :]), "the shuffle is not a full one")


def cases(quick: bool) -> list[Case]:
    count = 6_000 if quick else 60_000
    loaders = [
        Contender("tf.data", partial(tf_data, count, by_index=False)),
        Contender("DataLoader", partial(data_loader, count)),
    ]
    by_index = [
        Contender("tensors, by index", partial(TensorsByIndex, count)),
        Contender("tf.data, by index", partial(tf_data, count, by_index=True)),
    ]
    contenders = [Contender(OURS, partial(ours, count)), *loaders, *by_index]
    targets = [Faster(8, [c.name for c in loaders]), Faster(1, [c.name for c in by_index])]
    return [Case("In memory", count, contenders, targets, check, per_second("images"))]
