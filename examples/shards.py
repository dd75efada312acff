"""Writes public labelled images as WebDataset shards: tar files of `N.jpg` and `N.cls` pairs."""

import gzip
import io
import sys
import tarfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

Labelled = tuple[NDArray[np.uint8], NDArray[np.uint8]]

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")
SHARDS = 8


def load_digits() -> tuple[Labelled, Labelled]:
    """The UCI handwritten digits that scikit-learn ships, with every fifth kept for testing."""
    from sklearn import datasets

    digits = datasets.load_digits()
    # JPEG works in blocks of 8 by 8, which is a whole digit, so each pixel becomes 4 by 4.
    images = (digits.images * (255 / 16)).astype(np.uint8).repeat(4, axis=1).repeat(4, axis=2)
    labels = digits.target.astype(np.uint8)
    test = np.arange(len(labels)) % 5 == 0
    return (images[~test], labels[~test]), (images[test], labels[test])


def load_fashion_mnist() -> tuple[Labelled, Labelled]:
    """Zalando's Fashion-MNIST, with its own split, from Debian's dataset-fashion-mnist."""
    if not FASHION_MNIST.is_dir():
        raise SystemExit(f"{FASHION_MNIST} is missing. Run: sudo apt install dataset-fashion-mnist")

    def read(name: str, header_bytes: int) -> NDArray[np.uint8]:
        content = gzip.decompress((FASHION_MNIST / f"{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    def part(name: str) -> Labelled:
        return read(f"{name}-images-idx3", 16).reshape(-1, 28, 28), read(f"{name}-labels-idx1", 8)

    return part("train"), part("t10k")


def write_shards(folder: Path, name: str, labelled: Labelled) -> str:
    """Writes `name-0.tar`, `name-1.tar` and so on, and returns the glob that matches them."""
    images, labels = labelled
    folder.mkdir(parents=True, exist_ok=True)
    with tqdm(total=len(images), desc=f"writing {name} shards", unit=" images") as progress:
        for shard, rows in enumerate(np.array_split(np.arange(len(images)), SHARDS)):
            with tarfile.open(folder / f"{name}-{shard}.tar", "w") as tar:
                for row in rows:
                    jpeg = io.BytesIO()
                    Image.fromarray(images[row]).save(jpeg, "JPEG", quality=95)
                    _add(tar, f"{row:06}.jpg", jpeg.getvalue())
                    _add(tar, f"{row:06}.cls", str(labels[row]).encode())
                    progress.update()
    return str(folder / f"{name}-*.tar")


def _add(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    tar.addfile(entry, io.BytesIO(content))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit("Give a folder to write the digits to: shards.py FOLDER")
    for split, digits in zip(("train", "test"), load_digits(), strict=True):
        write_shards(Path(sys.argv[1]), split, digits)
