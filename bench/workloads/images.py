"""Photographs: shuffle, random resized crop to 224, flip, normalise to float32, batch 64."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench import image_task
from bench.case import CORES, Case, Contender, Dataset, per_second
from bench.image_task import BATCH, MEAN, SHUFFLE, SIZE, STD
from bench.photographs import Photographs, building
from bench.targets import OURS, Faster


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


def tf_data(photos: Photographs, antialias: bool) -> Any:
    import tensorflow as tf

    features = {
        "jpg": tf.io.FixedLenFeature((), tf.string),
        "cls": tf.io.FixedLenFeature((), tf.int64),
    }
    # Whole rows of constants: broadcasting over 3 channels is several times slower.
    scale = tf.constant([[1 / (255 * std) for std in STD]] * SIZE)
    offset = tf.constant([[mean / std for mean, std in zip(MEAN, STD, strict=True)]] * SIZE)

    def augment(record: Any) -> Any:
        example = tf.io.parse_single_example(record, features)
        corner, extent, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(example["jpg"]),
            tf.zeros((1, 0, 4)),
            min_object_covered=0,
            aspect_ratio_range=(3 / 4, 4 / 3),
            area_range=(0.08, 1),
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        window = tf.concat([corner[:2], extent[:2]], 0)
        image = tf.io.decode_and_crop_jpeg(example["jpg"], window, channels=3)
        image = tf.image.resize(image, (SIZE, SIZE), antialias=antialias)
        return tf.image.random_flip_left_right(image) * scale - offset, example["cls"]

    files = _tfrecords(photos)
    options = tf.data.Options()
    options.deterministic = False
    return (
        tf.data.Dataset.from_tensor_slices(files)
        .shuffle(len(files))
        .interleave(tf.data.TFRecordDataset, num_parallel_calls=tf.data.AUTOTUNE)
        .shuffle(SHUFFLE)
        .map(augment, num_parallel_calls=CORES)
        .batch(BATCH, drop_remainder=True)
        .prefetch(tf.data.AUTOTUNE)
        .with_options(options)
    )


def _torchvision_augment() -> Callable[[bytes], Any]:
    import torch
    from torchvision.io import ImageReadMode, decode_jpeg
    from torchvision.transforms import v2

    crop, flip = v2.RandomResizedCrop(SIZE, antialias=True), v2.RandomHorizontalFlip()

    def augment(jpeg: bytes) -> Any:
        image = decode_jpeg(torch.frombuffer(bytearray(jpeg), dtype=torch.uint8), ImageReadMode.RGB)
        # Resizing is fastest with channels last, as decoded, and flipping with channels first.
        return flip(crop(image).contiguous())

    return augment


class NormalizingLoader:
    """Workers send uint8, a quarter of the bytes, and the main process normalises each batch."""

    def __init__(self, dataset: Any, workers: int, shuffle: bool) -> None:
        import torch
        from torchvision.transforms import v2

        # The workers fill the cores; more threads here would only spin beside them.
        torch.set_num_threads(max(1, CORES // 4))
        self.normalize = v2.Normalize([255 * m for m in MEAN], [255 * s for s in STD], inplace=True)
        self.loader = torch.utils.data.DataLoader(
            dataset,
            BATCH,
            shuffle,
            num_workers=workers,
            persistent_workers=True,
            multiprocessing_context="fork",
        )

    def __iter__(self) -> Iterator[Any]:
        for images, labels in self.loader:
            yield self.normalize(images.float()), labels


def data_loader(photos: Photographs) -> Dataset:
    from torchvision.datasets import ImageFolder

    augment = _torchvision_augment()
    folder = ImageFolder(photos.folder, augment, loader=lambda path: Path(path).read_bytes())
    return NormalizingLoader(folder, CORES, shuffle=True)


def web_dataset(photos: Photographs) -> Dataset:
    import webdataset

    # A worker reads whole shards, so more workers than shards would idle.
    workers = min(CORES, len(photos.shards))
    samples = (
        webdataset.WebDataset(photos.shards, shardshuffle=len(photos.shards))
        .shuffle(SHUFFLE // workers)
        .to_tuple("jpg", "cls")
        .map_tuple(_torchvision_augment(), int)
    )
    return NormalizingLoader(samples, workers, shuffle=False)


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    peers = [
        Contender("tf.data", partial(tf_data, photos, antialias=True)),
        Contender("tf.data, no antialiasing", partial(tf_data, photos, antialias=False)),
        Contender("DataLoader", partial(data_loader, photos)),
        Contender("webdataset", partial(web_dataset, photos)),
    ]
    return [
        Case(
            "Images",
            photos.count,
            [Contender(OURS, lambda: image_task.pipeline(photos.shards).to_torch()), *peers],
            [Faster(2.2, [peer.name for peer in peers])],
            partial(image_task.check, photos),
            per_second("images"),
        )
    ]
