"""The image methods of an expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeVar

from headrace._types import dtype_name

from .node import Node

_E = TypeVar("_E", bound="ImageSteps")
Size = int | Sequence[int]
Amount = float | Sequence[float]
Interpolation = Literal["bilinear", "bicubic", "nearest"] | None


class ImageSteps(Node):
    """Steps on uint8 images, height by width by channel, with torchvision's geometry.

    A size is `(height, width)` or one number. Random steps that are given the same `seed` make the
    same draw for each element, which keeps an image and its mask aligned.
    """

    __slots__ = ()

    def decode_image(
        self: _E,
        mode: Literal["RGB", "L", "RGBA", "index"] = "RGB",
        exif_orientation: bool = False,
        max_pixels: int | None = None,
        dtype: object = None,
    ) -> _E:
        """Decode an image file's bytes. `"index"` reads a palette or grey image as a mask.

        An image of more than `max_pixels` (2**27 by default) is a `DataError`.
        `dtype="uint16"` keeps all the bits of a 16-bit file, of which the default keeps the high 8.
        """
        return self._then(
            "decode_image",
            mode=mode,
            exif_orientation=exif_orientation,
            max_pixels=max_pixels,
            dtype=None if dtype is None else dtype_name(dtype),
        )

    def as_mask(self: _E) -> _E:
        """Mark a tensor as a mask: its values are class numbers, which image steps do not blend."""
        return self._then("as_mask")

    def resize(
        self: _E, size: Size, interpolation: Interpolation = None, max_size: int | None = None
    ) -> _E:
        """Scale to `(height, width)`, or so that the shorter side is `size`.

        If the longer side would then pass `max_size`, scale so that it is `max_size`.
        """
        return self._then("resize", size=size, interpolation=interpolation, max_size=max_size)

    def image_size(self: _E, exif_orientation: bool = False) -> _E:
        """Return the height and width of an image file, as int64, without decoding it."""
        return self._then("image_size", exif_orientation=exif_orientation)

    def aspect_bucket(self: _E, sizes: Sequence[Sequence[int]]) -> _E:
        """Return the index of the size that `resize_to_bucket` gives a height and width."""
        return self._then("aspect_bucket", sizes=sizes)

    def resize_to_bucket(
        self: _E,
        sizes: Sequence[Sequence[int]],
        crop: Literal["center", "random"] = "center",
        interpolation: Interpolation = None,
        seed: int | None = None,
    ) -> _E:
        """Scale to cover the `(height, width)` that is nearest in aspect ratio, and crop to it."""
        return self._then(
            "resize_to_bucket", sizes=sizes, crop=crop, interpolation=interpolation, seed=seed
        )

    def random_shortest_size(
        self: _E,
        min_size: int | Sequence[int],
        max_size: int | None = None,
        interpolation: Interpolation = None,
        seed: int | None = None,
    ) -> _E:
        """Scale the shorter side to one of `min_size`, but keep the longer within `max_size`."""
        return self._then(
            "random_shortest_size",
            min_size=min_size,
            max_size=max_size,
            interpolation=interpolation,
            seed=seed,
        )

    def center_crop(self: _E, size: Size) -> _E:
        """Cut out the middle."""
        return self._then("center_crop", size=size)

    def random_crop(
        self: _E,
        size: Size,
        padding: Size = 0,
        fill: int | Sequence[int] = 0,
        pad_if_needed: bool = False,
        seed: int | None = None,
    ) -> _E:
        """Pad with `fill`, then cut out a part at a random place."""
        return self._then(
            "random_crop",
            size=size,
            padding=padding,
            fill=fill,
            pad_if_needed=pad_if_needed,
            seed=seed,
        )

    def random_resized_crop(
        self: _E,
        size: Size,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: Interpolation = None,
        seed: int | None = None,
    ) -> _E:
        """Cut out a part of random area and aspect ratio, and scale it to `size`."""
        return self._then(
            "random_resized_crop",
            size=size,
            scale=scale,
            ratio=ratio,
            interpolation=interpolation,
            seed=seed,
        )

    def random_flip(self: _E, p: float = 0.5, seed: int | None = None) -> _E:
        """Mirror left and right with probability `p`."""
        return self._then("random_flip", p=p, seed=seed)

    def color_jitter(
        self: _E,
        brightness: Amount = 0,
        contrast: Amount = 0,
        saturation: Amount = 0,
        hue: Amount = 0,
        seed: int | None = None,
    ) -> _E:
        """Change colours at random. Each argument is an amount, or a `(min, max)` range."""
        return self._then(
            "color_jitter",
            brightness=brightness,
            contrast=contrast,
            saturation=saturation,
            hue=hue,
            seed=seed,
        )

    def normalize(
        self: _E,
        mean: Amount,
        std: Amount,
        layout: Literal["HWC", "CHW"] = "HWC",
        dtype: object = "float32",
    ) -> _E:
        """Compute `(x / 255 - mean) / std` for each channel."""
        return self._then("normalize", mean=mean, std=std, layout=layout, dtype=dtype_name(dtype))
