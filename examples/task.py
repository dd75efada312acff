"""The command line that both examples share: it chooses the images to classify."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import headrace as hr
import shards


@dataclass
class Task:
    """Encoded images and their labels. `train` is shuffled anew in each epoch."""

    train: hr.Dataset
    test: hr.Dataset
    train_count: int
    test_count: int
    classes: int
    epochs: int
    image_size: int = 32
    image_column: str = "jpg"
    label_column: str = "cls"


def _from_shards(folder: Path, train: shards.Labelled, test: shards.Labelled, epochs: int) -> Task:
    train_files = shards.write_shards(folder, "train", train)
    test_files = shards.write_shards(folder, "test", test)
    return Task(
        train=hr.read_webdataset(train_files, shuffle_files=True).shuffle(10_000),
        test=hr.read_webdataset(test_files),
        train_count=len(train[1]),
        test_count=len(test[1]),
        classes=int(train[1].max()) + 1,
        epochs=epochs,
    )


def _from_folder(root: Path) -> Task:
    """Reads the images where they lie, since a copy of a large folder might not fit."""
    held_out = [root / name for name in ("test", "val", "valid") if (root / name).is_dir()]
    if (root / "train").is_dir() and held_out:
        train, test = hr.read_image_folder(root / "train"), hr.read_image_folder(held_out[0])
        class_names = train.class_names
        if test.class_names != class_names:
            raise SystemExit(f"{root / 'train'} and {held_out[0]} need the same class folders.")
    else:
        images = hr.read_image_folder(root)
        class_names = images.class_names
        # One fixed order, so that no test image strays into training in a later epoch.
        mixed = images.shuffle(seed=0, reshuffle_each_iteration=False)
        test_count = max(1, len(images) // 5)
        train, test = mixed.skip(test_count), mixed.take(test_count)
    if len(class_names) < 2:
        raise SystemExit(f"{root} needs a folder of images for each of two or more classes.")
    return Task(
        train=train.shuffle(),
        test=test,
        train_count=len(train),
        test_count=len(test),
        classes=len(class_names),
        epochs=10,
        image_size=64,
        image_column="image",
        label_column="label",
    )


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


@contextmanager
def from_command_line(description: str | None) -> Iterator[Task]:
    """Yields the chosen task. Its shards are deleted afterwards, unless --keep names a folder."""
    parser = argparse.ArgumentParser(description=description)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--data",
        type=Path,
        metavar="FOLDER",
        help="your own images in place of the digits: FOLDER/CLASS/*, of which a "
        "fifth is kept for testing, or FOLDER/train/CLASS/* beside FOLDER/test or FOLDER/val",
    )
    source.add_argument("--fashion-mnist", action="store_true", help="in place of the digits")
    parser.add_argument("--epochs", type=_positive, help="default: 10, or 2 on Fashion-MNIST")
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="write the shards there, as train-N.tar and test-N.tar, and leave them",
    )
    options = parser.parse_args()
    if options.keep and options.data:
        parser.error("--data writes no shards, so there are none to --keep")
    try:
        with tempfile.TemporaryDirectory(prefix="headrace-shards-") as temporary:
            folder = options.keep or Path(temporary)
            if options.data:
                task = _from_folder(options.data)
            elif options.fashion_mnist:
                task = _from_shards(folder, *shards.load_fashion_mnist(), epochs=2)
            else:
                task = _from_shards(folder, *shards.load_digits(), epochs=10)
            task.epochs = options.epochs or task.epochs
            yield task
    except (hr.Error, OSError) as error:
        raise SystemExit(str(error)) from error
