"""JPEGs, by default of 500 by 375 pixels and about 100 KB, cut from real photographs.

The photographs ship with scikit-image and scikit-learn, and an image's label is the one it was cut
from. This module needs only those packages, Pillow and NumPy.
"""

import io
import os
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace" / "bench"
USUAL_SIZE, USUAL_BYTES = (500, 375), 100_000
OTHER_QUALITY = 90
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
    size: tuple[int, int] = USUAL_SIZE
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
        n = 256 if self.size == USUAL_SIZE else self.count // 8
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


def ensure(count: int, cache: Path = CACHE, size: tuple[int, int] = USUAL_SIZE) -> Photographs:
    """Returns `count` photographs, writing them unless an earlier call has."""
    root = cache / (
        f"photographs-{count}" + ("" if size == USUAL_SIZE else f"-{size[0]}x{size[1]}")
    )
    if not root.exists():
        print(f"writing {count:,} photographs to {root}", file=sys.stderr)
        with building(root) as draft:
            _write(Photographs(draft, count, size))
    return Photographs(root, count, size)


def converted(jpegs: Photographs, count: int, extension: str) -> Photographs:
    """The first `count` photographs as a folder in another format, at Pillow's default settings."""
    root = jpegs.root.with_name(f"photographs-{count}-{extension}")
    if not root.exists():
        print(f"writing {count:,} photographs to {root}", file=sys.stderr)
        with building(root) as draft:
            for index in range(count):
                path = Photographs(draft, count, jpegs.size, extension).path(index)
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.open(jpegs.path(index)).save(path)
    return Photographs(root, count, jpegs.size, extension)


def _fitted(source: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Tiles a photograph that is too small, since enlarging it would leave no detail to decode."""
    if size[0] < source.width:
        return source.reduce(source.width // size[0] // 2)
    spare = (0, size[1] - source.height), (0, size[0] - source.width), (0, 0)
    return Image.fromarray(np.pad(np.asarray(source), spare, "symmetric"))


def _cut(source: Image.Image, size: tuple[int, int], rng: np.random.Generator) -> Image.Image:
    width, height = size
    scale = min(source.width / width, source.height / height) * rng.uniform(0.8, 1)
    left = rng.uniform(0, source.width - scale * width)
    top = rng.uniform(0, source.height - scale * height)
    box = (left, top, left + scale * width, top + scale * height)
    image = source.resize(size, Image.Resampling.BICUBIC, box)
    return ImageOps.mirror(image) if rng.random() < 0.5 else image


def _encode(image: Image.Image, quality: int) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality)
    return jpeg.getvalue()


def _quality_for_size(image: Image.Image) -> int:
    return min(range(85, 101), key=lambda quality: abs(len(_encode(image, quality)) - USUAL_BYTES))


def _write(photographs: Photographs) -> None:
    rng = np.random.default_rng(0)
    sources = [
        Image.open(str(metadata.distribution(package).locate_file(path))).convert("RGB")
        for package, path in _SOURCES
    ]
    size, qualities = photographs.size, [OTHER_QUALITY] * CLASSES
    if size == USUAL_SIZE:
        qualities = [_quality_for_size(_cut(source, size, rng)) for source in sources]
    else:
        sources = [_fitted(source, size) for source in sources]
    (photographs.root / "shards").mkdir()
    for shard, rows in enumerate(photographs.shard_rows()):
        with tarfile.open(photographs.root / "shards" / f"{shard:05}.tar", "w") as tar:
            for index in rows:
                label, path = photographs.label(index), photographs.path(index)
                jpeg = _encode(_cut(sources[label], size, rng), qualities[label])
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(jpeg)
                for extension, content in (("jpg", jpeg), ("cls", str(label).encode())):
                    entry = tarfile.TarInfo(f"{path.stem}.{extension}")
                    entry.size = len(content)
                    tar.addfile(entry, io.BytesIO(content))
