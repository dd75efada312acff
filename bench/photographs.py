"""JPEGs cut from real photographs, by default like ImageNet's.

In a sample of 1,000 ImageNet files, all are baseline with no restart markers, 76% are 4:4:4, the
median is 107 kB at about 500 by 375 pixels, and 18% have a shorter side of 400 or more.

The photographs ship with scikit-image and scikit-learn, and an image's label is the one it was cut
from. This module needs only those packages, Pillow and NumPy.
"""

import io
import os
import sys
import tarfile
import tempfile
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace" / "bench"

Size = tuple[int, int]

_SIZES = {  # The percentage of files that have each width and height.
    (200, 150): 3,
    (300, 225): 3,
    (400, 300): 4,
    (500, 333): 20,
    (333, 500): 6,
    (500, 375): 37,
    (375, 500): 9,
    (500, 400): 7,
    (500, 500): 4,
    (640, 480): 4,
    (800, 600): 1,
    (1024, 768): 1,
    (1600, 1200): 1,
}
_FULL_CHROMA = 0.76
_USUAL_SIZE, _USUAL_BYTES = (500, 375), 108_000  # For 4:4:4; the smaller files lower the median.
_OTHER_QUALITY = 90
_SOURCES = [
    ("scikit-image", "skimage/data/astronaut.png"),
    ("scikit-image", "skimage/data/chelsea.png"),
    ("scikit-image", "skimage/data/coffee.png"),
    ("scikit-image", "skimage/data/ihc.png"),
    ("scikit-image", "skimage/data/motorcycle_left.png"),
    ("scikit-image", "skimage/data/rocket.jpg"),
    ("scikit-learn", "sklearn/datasets/images/china.jpg"),
    ("scikit-learn", "sklearn/datasets/images/flower.jpg"),
]
CLASSES = len(_SOURCES)


@dataclass(frozen=True)
class Photographs:
    """The same images twice: as WebDataset shards of `jpg` and `cls`, and as an image folder."""

    root: Path
    count: int
    size: Size | None = None
    """None for sizes like ImageNet's."""
    extension: str = "jpg"

    @property
    def shards(self) -> list[str]:
        return sorted(map(str, self.root.glob("shards/*.tar")))

    @property
    def folder(self) -> Path:
        return self.root / "folder"

    def label(self, index: int) -> int:
        return index % CLASSES

    def path(self, index: int) -> Path:
        return self.folder / str(self.label(index)) / f"{index:07}.{self.extension}"

    def shard_rows(self) -> list[range]:
        n = self.count // 8 if self.size else 256
        return [range(self.count)[i : i + n] for i in range(0, self.count, n)]


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Yields a draft that becomes `folder` only once whole, so an interruption leaves no part."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch) / folder.name
        draft.mkdir()
        yield draft
        draft.rename(folder)


def ensure(count: int, folder: Path = CACHE, size: Size | None = None) -> Photographs:
    """Returns `count` photographs, writing them unless an earlier call has."""
    root = folder / (f"photographs-{count}-" + (f"{size[0]}x{size[1]}" if size else "mixed"))
    if not root.exists():
        print(f"writing {count:,} photographs to {root}", file=sys.stderr)
        with building(root) as draft:
            _write(Photographs(draft, count, size))
    return Photographs(root, count, size)


def converted(jpegs: Photographs, count: int, extension: str) -> Photographs:
    """The first `count` photographs as a folder in another format, at Pillow's default settings."""
    root = jpegs.root.with_name(f"photographs-{count}-mixed-{extension}")
    if not root.exists():
        print(f"writing {count:,} photographs to {root}", file=sys.stderr)
        with building(root) as draft:
            for index in range(count):
                path = Photographs(draft, count, jpegs.size, extension).path(index)
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.open(jpegs.path(index)).save(path)
    return Photographs(root, count, jpegs.size, extension)


def _fitted(source: Image.Image, size: Size) -> Image.Image:
    """Tiles a photograph that is too small, since enlarging it would leave no detail to decode."""
    if (factor := min(source.width // size[0], source.height // size[1]) // 2) > 1:
        return source.reduce(factor)
    spare = (0, max(size[1] - source.height, 0)), (0, max(size[0] - source.width, 0)), (0, 0)
    return Image.fromarray(np.pad(np.asarray(source), spare, "symmetric"))


def _cut(source: Image.Image, size: Size, rng: np.random.Generator) -> Image.Image:
    width, height = size
    scale = min(source.width / width, source.height / height) * rng.uniform(0.8, 1)
    left = rng.uniform(0, source.width - scale * width)
    top = rng.uniform(0, source.height - scale * height)
    box = (left, top, left + scale * width, top + scale * height)
    image = source.resize(size, Image.Resampling.BICUBIC, box)
    return ImageOps.mirror(image) if rng.random() < 0.5 else image


def _encode(image: Image.Image, quality: int, full_chroma: bool) -> bytes:
    """A 4:4:4 file has Huffman codes of its own, so a decoder must build its tables."""
    jpeg = io.BytesIO()
    subsampling = "4:4:4" if full_chroma else "4:2:0"
    image.save(jpeg, "JPEG", quality=quality, subsampling=subsampling, optimize=full_chroma)
    return jpeg.getvalue()


def _quality_for_size(image: Image.Image) -> int:
    """The lowest quality at which a 4:4:4 file reaches the usual size."""
    return bisect_left(
        range(101), _USUAL_BYTES, 85, 100, key=lambda quality: len(_encode(image, quality, True))
    )


def _jpegs(photographs: Photographs) -> Iterator[bytes]:
    rng, count = np.random.default_rng(0), photographs.count
    sources = [
        Image.open(str(metadata.distribution(package).locate_file(path))).convert("RGB")
        for package, path in _SOURCES
    ]
    fitted = cache(lambda label, size: _fitted(sources[label], size))
    if photographs.size:
        for label in map(photographs.label, range(count)):
            image = _cut(fitted(label, photographs.size), photographs.size, rng)
            yield _encode(image, _OTHER_QUALITY, full_chroma=False)
        return
    qualities = [
        _quality_for_size(_cut(fitted(label, _USUAL_SIZE), _USUAL_SIZE, rng))
        for label in range(CLASSES)
    ]
    sizes = [size for size, percent in _SIZES.items() for _ in range(percent)]
    places = rng.permutation(count) * len(sizes) // count
    full_chroma = rng.permutation(count) < _FULL_CHROMA * count
    for index in range(count):
        label, size = photographs.label(index), sizes[places[index]]
        image = _cut(fitted(label, size), size, rng)
        full = bool(full_chroma[index])
        yield _encode(image, qualities[label] if full else _OTHER_QUALITY, full)


def _write(photographs: Photographs) -> None:
    jpegs = _jpegs(photographs)
    (photographs.root / "shards").mkdir()
    for shard, rows in enumerate(photographs.shard_rows()):
        with tarfile.open(photographs.root / "shards" / f"{shard:05}.tar", "w") as tar:
            for index in rows:
                label, path = photographs.label(index), photographs.path(index)
                jpeg = next(jpegs)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(jpeg)
                for extension, content in (("jpg", jpeg), ("cls", str(label).encode())):
                    entry = tarfile.TarInfo(f"{path.stem}.{extension}")
                    entry.size = len(content)
                    tar.addfile(entry, io.BytesIO(content))
