"""A warm cache on disk of decoded photographs, 224 by 224 in uint8, read in batches of 64."""

import tempfile
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench import image_task
from bench.case import Case, Contender, Dataset, per_second, require
from bench.image_task import BATCH, SIZE
from bench.photographs import CLASSES, Photographs
from bench.targets import OURS, Faster

SHUFFLED = f"{OURS}, shuffled"


@cache
def _scratch(photos: Photographs) -> tempfile.TemporaryDirectory[str]:
    """A folder on the photographs' disk, which goes when the process ends."""
    return tempfile.TemporaryDirectory(dir=photos.root)


def _warm(dataset: Any) -> Any:
    for _ in dataset:
        pass
    return dataset


def headrace(photos: Photographs, shuffle: bool) -> Any:
    import headrace as hr

    image = hr.col("jpg").decode_image().resize((SIZE, SIZE))
    decoded = hr.read_webdataset(photos.shards).map((image, hr.col("cls")))
    cached = decoded.cache(_scratch(photos).name)
    return _warm((cached.shuffle() if shuffle else cached).batch(BATCH))


def tf_data(photos: Photographs, batch_first: bool) -> Any:
    import tensorflow as tf

    def decode(path: Any, label: Any) -> Any:
        image = tf.image.resize(tf.io.decode_jpeg(tf.io.read_file(path), 3), (SIZE, SIZE))
        return tf.cast(image, tf.uint8), tf.cast(label, tf.int64)

    rows = range(photos.count)
    listed = [str(photos.path(row)) for row in rows], [photos.label(row) for row in rows]
    decoded = tf.data.Dataset.from_tensor_slices(listed).map(decode, tf.data.AUTOTUNE)
    filename = str(Path(_scratch(photos).name, "images"))
    if batch_first:
        batches = decoded.batch(BATCH).cache(filename)
    else:
        batches = decoded.cache(filename).batch(BATCH, num_parallel_calls=tf.data.AUTOTUNE)
    return _warm(batches.prefetch(tf.data.AUTOTUNE))


def check(photos: Photographs, dataset: Dataset, items: int) -> None:
    """Resizing differs between libraries, so each class's mean colour is compared with Pillow's."""
    from PIL import Image

    colours, labels = [], []
    for x, y in dataset:
        images = np.asarray(x)
        require(images.shape == (BATCH, SIZE, SIZE, 3), f"a batch has shape {images.shape}")
        require(images.dtype == np.uint8, f"images are {images.dtype}")
        colours += list(images[:, ::4, ::4].mean((1, 2)))
        labels += list(np.asarray(y))
    require(np.bincount(labels).tolist() == [items // CLASSES] * CLASSES, "images are missing")
    for row in range(0, items, 37):
        with Image.open(photos.path(row)) as image:
            wanted = np.asarray(image).mean((0, 1))
        alike = np.array(colours)[np.array(labels) == photos.label(row)]
        require(np.abs(alike - wanted).max(1).min() < 3, f"image {row} is not there")


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    peers = [
        Contender("tf.data", partial(tf_data, photos, batch_first=False)),
        Contender("tf.data, cached batches", partial(tf_data, photos, batch_first=True)),
    ]
    ours = [
        Contender(OURS, partial(headrace, photos, shuffle=False)),
        Contender(SHUFFLED, partial(headrace, photos, shuffle=True)),
    ]
    return [
        Case(
            "Warm disk cache",
            photos.count,
            [*ours, *peers],
            [Faster(2, [peer.name for peer in peers], one.name) for one in ours],
            partial(check, photos),
            per_second("images"),
        )
    ]
