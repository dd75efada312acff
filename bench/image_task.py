"""The work in the image benchmarks: its settings, Headrace's pipeline, and the output's check."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench import photographs
from bench.case import Dataset, require
from bench.photographs import CLASSES, Photographs

if TYPE_CHECKING:
    import headrace as hr

SIZE = 224
BATCH = 64
SHUFFLE = 512
MEAN = (0.485, 0.456, 0.406)
STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Recipe:
    """Shuffle, random resized crop, flip, normalise to float32, batch."""

    size: int = SIZE
    batch: int = BATCH
    shuffle: int = SHUFFLE


USUAL = Recipe()


def data(quick: bool) -> Photographs:
    return photographs.ensure(512 if quick else 2048)


def pipeline(shards: Sequence[str], recipe: Recipe = USUAL, whole: bool = False) -> "hr.Dataset":
    import headrace as hr

    image = hr.col("jpg").decode_image().random_resized_crop(recipe.size).random_flip()
    return (
        hr.read_webdataset(list(shards), shuffle_files=True)
        .shuffle(None if whole else recipe.shuffle)
        .map((image.normalize(MEAN, STD, layout="CHW"), hr.col("cls")))
        .batch(recipe.batch)
    )


def _summarise(images: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each channels-last image, its mean colour and the mean step between adjacent pixels."""
    rows = images[:, ::16].astype(np.float64)
    return np.column_stack([rows.mean((1, 2)), np.abs(np.diff(rows, axis=2)).mean((1, 2, 3))])


def _pillow_summaries(photos: Photographs, size: int) -> NDArray[np.float64]:
    folder = photos.root / f"summaries-{size}"
    if not folder.exists():
        with photographs.building(folder) as draft:
            np.save(draft / "pillow.npy", _summarise_with_pillow(photos, size))
    return np.asarray(np.load(folder / "pillow.npy"))


def _summarise_with_pillow(photos: Photographs, size: int) -> NDArray[np.float64]:
    rng = np.random.default_rng(0)
    summaries = []
    for index in range(min(photos.count, 512)):
        image = Image.open(photos.path(index))
        whole_width, whole_height = image.size
        width = height = np.inf
        while width > whole_width or height > whole_height:
            area = whole_width * whole_height * rng.uniform(0.08, 1)
            ratio = (4 / 3) ** rng.uniform(-1, 1)
            width, height = (area * ratio) ** 0.5, (area / ratio) ** 0.5
        left, top = rng.uniform(0, whole_width - width), rng.uniform(0, whole_height - height)
        box = (left, top, left + width, top + height)
        with image:
            pixels = np.asarray(image.resize((size, size), Image.Resampling.BILINEAR, box))
        summaries.append(_summarise(((pixels[None] / 255 - MEAN) / STD).astype(np.float32)))
    return np.concatenate(summaries)


def check(photos: Photographs, dataset: Dataset, items: int, recipe: Recipe = USUAL) -> None:
    """Crops are random, so their colour and sharpness are compared with Pillow's on average.

    Channels may come first or last: a transpose that its framework does not need would slow a peer.
    """
    summaries, label_batches = [], []
    for x, y in dataset:
        images, labels = np.asarray(x), np.asarray(y)
        if images.shape[1] == 3:
            images = images.transpose(0, 2, 3, 1)
        shape = (recipe.batch, recipe.size, recipe.size, 3)
        require(images.shape == shape, f"a batch has shape {images.shape}")
        require(images.dtype == np.float32, f"images are {images.dtype}")
        require(labels.dtype == np.int64, f"labels are {labels.dtype}")
        summaries.append(_summarise(images))
        label_batches.append(labels.copy())
    got, labels = np.concatenate(summaries), np.concatenate(label_batches)
    counts = np.bincount(labels).tolist()
    require(counts == [items // CLASSES] * CLASSES, f"the classes have {counts} images")
    require(np.mean(labels[CLASSES:] == labels[:-CLASSES]) < 0.5, "the images are not shuffled")

    expected = _pillow_summaries(photos, recipe.size)
    for label in range(CLASSES):
        error = got[labels == label, :3].mean(0) - expected[label::CLASSES, :3].mean(0)
        require(np.abs(error).max() < 0.3, f"the colour of class {label} is off by {error}")
    sharpness = got[:, 3].mean() / expected[:, 3].mean()
    require(0.85 < sharpness < 1.25, f"the images are {sharpness:.2f} times as sharp as Pillow's")
