"""The first sources, the image readers, and the operators that tf.data's guide uses."""

import functools
import io
import tarfile
import zlib

import numpy as np
from PIL import Image
from support.resume import Planted

import headrace as hr

Dataset = hr.Dataset


def digest(*values):
    """Fold any values into one number, so that a changed byte changes all that follows."""
    return zlib.crc32(b"".join(np.asarray(value).tobytes() for value in values)) % 1000


def jpeg(number):
    pixels = np.random.default_rng(number).integers(0, 256, (20 + number % 7, 24, 3), np.uint8)
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "JPEG")
    return out.getvalue()[: 200 if number % 11 == 5 else None]


@functools.cache
def shards(folder):
    for shard, numbers in enumerate([range(7), range(7, 9), range(9, 20)]):
        with tarfile.open(folder / f"part-{shard}.tar", "w:gz" if shard == 1 else "w") as archive:
            for number in numbers:
                for extension, data in (("jpg", jpeg(number)), ("cls", b"%d" % number)):
                    member = tarfile.TarInfo(f"{number:03}.{extension}")
                    member.size = len(data)
                    archive.addfile(member, io.BytesIO(data))
    return folder / "part-*.tar"


@functools.cache
def image_folder(folder):
    for number in range(14):
        (folder / "images" / str(number % 3)).mkdir(parents=True, exist_ok=True)
        (folder / "images" / str(number % 3) / f"{number}.jpg").write_bytes(jpeg(number))
    return folder / "images"


@functools.cache
def audio_folder(folder):
    for number in range(11):
        (folder / "sounds" / str(number % 3)).mkdir(parents=True, exist_ok=True)
        (folder / "sounds" / str(number % 3) / f"{number}.wav").write_bytes(bytes(number))
    return folder / "sounds"


def augmented(column):
    crop = hr.col(column).decode_image().random_resized_crop(64).random_flip()
    return crop.normalize((0.5, 0.5, 0.5), (0.2, 0.2, 0.2), layout="CHW")


def fail_on_some(x):
    if x % 7 == 3:
        raise Planted(int(x))
    return x


def count_up(x):
    yield from range(int(x), int(x) + int(x) % 4)


def inner_dataset(x):
    if x % 5 == 0:
        return Dataset.from_generator(count_up, args=(x,))
    if x % 5 == 1:
        return Dataset.range(x, x + 4).shuffle().map(fail_on_some)
    return Dataset.range(x, x + x % 4)


def failing_inner_dataset(x):
    return Dataset.range(fail_on_some(x), x + 2)


def square(x):
    return (np.arange(36, dtype=np.uint8) * np.uint8(x % 251)).reshape(6, 6)


SOURCES = {
    "range": lambda r, folder: Dataset.range(3, r.randint(10, 40), r.randint(1, 3)),
    "from_tensor_slices": lambda r, folder: Dataset.from_tensor_slices(
        {"x": np.arange(23) ** 2, "name": ["n" * i for i in range(23)]}
    ).map(lambda row: row["x"] + len(row["name"])),
    "from_generator": lambda r, folder: Dataset.from_generator(lambda: iter(range(5, 24))),
    "read_webdataset": lambda r, folder: hr.read_webdataset(
        shards(folder), shuffle_files=r.random() < 0.7, cycle_length=r.choice([None, 1, 2])
    ).map(hr.col("cls")),
    "read_webdataset, decoded": lambda r, folder: (
        hr.read_webdataset(shards(folder), shuffle_files=True)
        .shuffle(6)
        .map((augmented("jpg"), hr.col("cls")))
        .batch(3)
        .unbatch()
        .map(digest)
    ),
    "read_audio_folder": lambda r, folder: (
        hr.read_audio_folder(audio_folder(folder)).shuffle().map(hr.col("audio").length())
    ),
    "read_image_folder": lambda r, folder: (
        hr.read_image_folder(image_folder(folder))
        .shuffle()
        .map((augmented("image"), hr.col("label")))
        .map(digest)
    ),
}

OPERATORS = {
    "map": lambda r, d: d.map(lambda x: x + 1, r.choice([None, 3, hr.AUTOTUNE])),
    "map, expression": lambda r, d: d.map(hr.col() * 3 % 101),
    "map, failing": lambda r, d: d.map(fail_on_some, r.choice([None, 2])),
    "map, random": lambda r, d: (
        d.map(square).map(hr.col().random_crop(3).random_flip()).map(digest)
    ),
    "map, augmented": lambda r, d: (
        d.map(square)
        .map(hr.col().rand_augment().gaussian_blur(3).with_probability(0.5).random_erasing())
        .map(digest)
    ),
    "map, random on batches": lambda r, d: (
        d.map(square).batch(r.randint(1, 4)).map(hr.col().random_crop(3)).unbatch().map(digest)
    ),
    "filter": lambda r, d: d.filter(lambda x: x % 5 != 1),
    "filter, expression": lambda r, d: d.filter(hr.col() % 4 != 0),
    "take_while": lambda r, d: d.take_while(lambda x: x % 19 != 18),
    "take_while, expression": lambda r, d: d.take_while(hr.col() % 23 != 21),
    "interleave": lambda r, d: d.take(12).interleave(
        inner_dataset, r.randint(1, 4), r.randint(1, 3), r.choice([None, 2, hr.AUTOTUNE])
    ),
    "interleave, failing": lambda r, d: d.take(12).interleave(failing_inner_dataset, 2),
    "batch": lambda r, d: d.batch(r.randint(1, 4), r.random() < 0.3).map(digest),
    "batch, shuffled": lambda r, d: d.batch(r.randint(1, 4)).shuffle(r.choice([None, 3])).unbatch(),
    "batch, twice": lambda r, d: (
        d.batch(2, True).batch(r.randint(1, 3)).map(hr.col() + 1).unbatch().unbatch()
    ),
    "unbatch": lambda r, d: d.take(15).map(lambda x: np.arange(x, x + x % 4)).unbatch(),
    "shuffle": lambda r, d: d.shuffle(seed=r.choice([None, 5])),
    "shuffle, windows": lambda r, d: d.shuffle(r.randint(1, 9), None, r.random() < 0.8),
    "repeat": lambda r, d: d.take(15).repeat(r.randint(1, 3)),
    "repeat, endless": lambda r, d: d.repeat().take(r.randint(20, 40)),
    "take": lambda r, d: d.take(r.randint(8, 30)),
    "skip": lambda r, d: d.skip(r.randint(0, 3)),
    "shard": lambda r, d: d.shard(2, r.randint(0, 1)),
    "cache": lambda r, d: d.cache(),
    "prefetch": lambda r, d: d.prefetch(r.choice([1, 5, hr.AUTOTUNE])),
    "ignore_errors": lambda r, d: d.map(fail_on_some).ignore_errors(),
    "with_columns": lambda r, d: (
        d.map({"a": hr.col()}).with_columns(b=hr.col("a") + 2).map(hr.col("b"))
    ),
}
