"""The image recipe in each of the other loaders."""

import importlib
import io
import math
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.case import CORES, Contender, Dataset
from bench.image_task import MEAN, STD, USUAL, Recipe
from bench.optional import if_installed
from bench.photographs import Photographs, building

Augment = Callable[[bytes], Any]


def _tfrecords(photos: Photographs) -> list[str]:
    """The same shards in the format that tf.data reads fastest."""
    import tensorflow as tf

    folder = photos.root / "tfrecord"
    if not folder.exists():
        with building(folder) as draft:
            for shard, rows in enumerate(photos.shard_rows()):
                with tf.io.TFRecordWriter(str(draft / f"{shard:05}.tfrecord")) as writer:
                    for index in rows:
                        example = tf.train.Example()
                        feature = example.features.feature
                        feature["jpg"].bytes_list.value.append(photos.path(index).read_bytes())
                        feature["cls"].int64_list.value.append(photos.label(index))
                        writer.write(example.SerializeToString())
    return sorted(map(str, folder.iterdir()))


def tf_data(photos: Photographs, recipe: Recipe, antialias: bool, ratio: int = 1) -> Any:
    """`ratio` is how many times smaller the JPEG decoder makes each image."""
    import tensorflow as tf

    features = {
        "jpg": tf.io.FixedLenFeature((), tf.string),
        "cls": tf.io.FixedLenFeature((), tf.int64),
    }
    # Whole rows of constants: broadcasting over 3 channels is several times slower.
    scale = tf.constant([[1 / (255 * std) for std in STD]] * recipe.size)
    offset = tf.constant([[mean / std for mean, std in zip(MEAN, STD, strict=True)]] * recipe.size)

    def augment(record: Any) -> Any:
        example = tf.io.parse_single_example(record, features)
        shape = tf.io.extract_jpeg_shape(example["jpg"])
        corner, extent, _ = tf.image.sample_distorted_bounding_box(
            shape // (ratio, ratio, 1) if ratio > 1 else shape,
            tf.zeros((1, 0, 4)),
            min_object_covered=0,
            aspect_ratio_range=(3 / 4, 4 / 3),
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        window = tf.concat([corner[:2], extent[:2]], 0)
        image = tf.io.decode_and_crop_jpeg(example["jpg"], window, channels=3, ratio=ratio)
        image = tf.image.resize(image, (recipe.size, recipe.size), antialias=antialias)
        return tf.image.random_flip_left_right(image) * scale - offset, example["cls"]

    files = _tfrecords(photos)
    options = tf.data.Options()
    options.deterministic = False
    return (
        tf.data.Dataset.from_tensor_slices(files)
        .shuffle(len(files))
        .interleave(tf.data.TFRecordDataset, num_parallel_calls=tf.data.AUTOTUNE)
        .shuffle(recipe.shuffle)
        .map(augment, num_parallel_calls=CORES)
        .batch(recipe.batch, drop_remainder=True)
        .prefetch(tf.data.AUTOTUNE)
        .with_options(options)
    )


def with_torchvision(recipe: Recipe) -> Augment:
    import torch
    from torchvision.io import ImageReadMode, decode_image
    from torchvision.transforms import v2

    crop, flip = v2.RandomResizedCrop(recipe.size, antialias=True), v2.RandomHorizontalFlip()

    def augment(file: bytes) -> Any:
        encoded = torch.frombuffer(bytearray(file), dtype=torch.uint8)
        image = decode_image(encoded, ImageReadMode.RGB)
        # Resizing is fastest with channels last, as decoded, and flipping with channels first.
        return flip(crop(image).contiguous())

    return augment


def with_pillow_drafts(recipe: Recipe) -> Augment:
    """Pillow's JPEG decoder can scale down as it goes, which torchvision's cannot."""
    from PIL import Image, ImageOps
    from torchvision.transforms.v2.functional import pil_to_tensor

    def augment(jpeg: bytes) -> Any:
        image = Image.open(io.BytesIO(jpeg))
        across = down = math.inf  # As shares of the image.
        while max(across, down) > 1:
            area, aspect = random.uniform(0.08, 1), (4 / 3) ** random.uniform(-1, 1)
            across = math.sqrt(area * aspect * image.height / image.width)
            down = area / across
        image.draft("RGB", (math.ceil(recipe.size / across), math.ceil(recipe.size / down)))
        width, height = across * image.width, down * image.height
        left, top = random.uniform(0, image.width - width), random.uniform(0, image.height - height)
        box = (left, top, left + width, top + height)
        crop = image.resize((recipe.size, recipe.size), Image.Resampling.BILINEAR, box)
        return pil_to_tensor(ImageOps.mirror(crop) if random.random() < 0.5 else crop)

    return augment


def _normalizer() -> Callable[[Any], Any]:
    import torch
    from torchvision.transforms import v2

    # The workers fill the cores; more threads here would only spin beside them.
    torch.set_num_threads(max(1, CORES // 4))
    normalize = v2.Normalize([255 * m for m in MEAN], [255 * s for s in STD], inplace=True)
    return lambda images: normalize(images.float())


class NormalizingLoader:
    """Workers send uint8, a quarter of the bytes, and the main process normalises each batch."""

    def __init__(self, dataset: Any, recipe: Recipe, workers: int, shuffle: bool) -> None:
        import torch

        self.normalize = _normalizer()
        self.loader = torch.utils.data.DataLoader(
            dataset,
            recipe.batch,
            shuffle,
            num_workers=workers,
            persistent_workers=True,
            multiprocessing_context="fork",
        )

    def __iter__(self) -> Iterator[Any]:
        for images, labels in self.loader:
            yield self.normalize(images), labels


def image_folder(photos: Photographs, augment: Augment) -> Any:
    from torchvision.datasets import ImageFolder

    return ImageFolder(photos.folder, augment, loader=lambda path: Path(path).read_bytes())


def data_loader(
    photos: Photographs, recipe: Recipe, decoder: Callable[[Recipe], Augment]
) -> Dataset:
    return NormalizingLoader(image_folder(photos, decoder(recipe)), recipe, CORES, shuffle=True)


def web_dataset(
    shards: list[str],
    workers: int = CORES,
    recipe: Recipe = USUAL,
    decoder: Callable[[Recipe], Augment] = with_torchvision,
) -> Dataset:
    import webdataset

    # A worker reads whole shards, so more workers than shards would idle.
    workers = min(workers, len(shards))
    samples = (
        webdataset.WebDataset(shards, shardshuffle=len(shards))
        .shuffle(recipe.shuffle // workers)
        .to_tuple("jpg", "cls")
        .map_tuple(decoder(recipe), int)
    )
    return NormalizingLoader(samples, recipe, workers, shuffle=False)


class _BatchesOnThreads:
    """The same decoder as DataLoader's, which releases the GIL, called for a batch at a time."""

    def __init__(
        self, photos: Photographs, recipe: Recipe, decoder: Callable[[Recipe], Augment]
    ) -> None:
        self.photos, self.batch = photos, recipe.batch
        self.augment, self.normalize = decoder(recipe), _normalizer()

    def load(self, rows: list[int]) -> Any:
        import torch

        images = torch.stack([self.augment(self.photos.path(row).read_bytes()) for row in rows])
        return self.normalize(images), torch.tensor([self.photos.label(row) for row in rows])


class Spdl(_BatchesOnThreads):
    """SPDL's own decoder would need the system's FFmpeg."""

    def __iter__(self) -> Iterator[Any]:
        builder = importlib.import_module("spdl.pipeline").PipelineBuilder()
        rows = random.sample(range(self.photos.count), self.photos.count)
        batches = builder.add_source(rows).aggregate(self.batch)
        pipeline = batches.pipe(self.load, concurrency=CORES).add_sink(2).build(num_threads=CORES)
        with pipeline.auto_stop():
            yield from pipeline


class Grain(_BatchesOnThreads):
    """Grain's worker processes would start again, and import PyTorch, in each epoch."""

    def __iter__(self) -> Iterator[Any]:
        grain = importlib.import_module("grain")
        rows = grain.MapDataset.range(self.photos.count).shuffle(random.getrandbits(31))
        threads = grain.ReadOptions(num_threads=CORES, prefetch_buffer_size=2 * CORES)
        yield from rows.batch(self.batch, batch_fn=list).map(self.load).to_iter_dataset(threads)


class Dali:
    """DALI with no GPU. Its pipeline outlives an epoch, so it begins the next one before it is
    timed; with one batch ahead, that head start is the least that it allows."""

    def __init__(self, photos: Photographs, recipe: Recipe) -> None:
        nvidia = importlib.import_module("nvidia.dali")
        fn, types = nvidia.fn, nvidia.types
        self.batches = photos.count // recipe.batch
        self.pipeline = nvidia.Pipeline(recipe.batch, CORES, device_id=None, prefetch_queue_depth=1)
        with self.pipeline:
            jpegs, labels = fn.readers.file(file_root=str(photos.folder), shuffle_after_epoch=True)
            crops = fn.decoders.image_random_crop(jpegs, device="cpu", random_area=[0.08, 1.0])
            images = fn.crop_mirror_normalize(
                fn.resize(crops, size=[recipe.size, recipe.size]),
                mean=[255 * m for m in MEAN],
                std=[255 * s for s in STD],
                mirror=fn.random.coin_flip(),
            )
            self.pipeline.set_outputs(images, fn.cast(labels[0], dtype=types.INT64))
        self.pipeline.build()

    def __iter__(self) -> Iterator[Any]:
        for _ in range(self.batches):
            yield tuple(output.as_tensor() for output in self.pipeline.run())


def torch_peers(
    photos: Photographs, recipe: Recipe, decoder: Callable[[Recipe], Augment] = with_torchvision
) -> list[Contender]:
    return [
        Contender("DataLoader", partial(data_loader, photos, recipe, decoder)),
        Contender("webdataset", partial(web_dataset, photos.shards, CORES, recipe, decoder)),
        *if_installed("spdl", "SPDL", partial(Spdl, photos, recipe, decoder)),
        *if_installed("grain", "Grain", partial(Grain, photos, recipe, decoder)),
    ]


def dali(photos: Photographs, recipe: Recipe) -> list[Contender]:
    return if_installed("nvidia-dali-cuda120", "DALI, on the CPU", partial(Dali, photos, recipe))
