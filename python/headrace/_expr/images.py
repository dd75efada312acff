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
        """Decode the bytes of a JPEG, PNG, WebP, GIF, BMP, TIFF or PPM file.

        The result is uint8, height by width by channel. `mode` is "RGB", "L" (grey) or "RGBA". The
        mode "index" reads a palette or grey image as a mask of class numbers, with no channel axis.
        `exif_orientation` turns the picture upright. `dtype="uint16"` keeps all the bits of a
        16-bit file, of which the default keeps the high 8.

        A damaged file, or an image of more than `max_pixels` (`2**27` by default), is a
        `DataError`. Crops and resizes in the same chain let the decoder skip the pixels that they
        do not need.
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
        """Scale the image to `(height, width)` or, for one number, its shorter side to `size`.

        If the longer side would then pass `max_size`, the image is scaled so that it is `max_size`.

        `interpolation` is "bilinear" or "bicubic", both antialiased, or "nearest". The default is
        "nearest" for a mask, and otherwise "bilinear".
        """
        return self._then("resize", size=size, interpolation=interpolation, max_size=max_size)

    def image_size(self: _E, exif_orientation: bool = False) -> _E:
        """Return the height and width of an image file, as int64, without decoding it."""
        return self._then("image_size", exif_orientation=exif_orientation)

    def aspect_bucket(self: _E, sizes: Sequence[Sequence[int]]) -> _E:
        """For a height and width, return the index in `sizes` with the nearest aspect ratio.

        It takes the result of `image_size`, and picks the size that `resize_to_bucket` will use.
        """
        return self._then("aspect_bucket", sizes=sizes)

    def resize_to_bucket(
        self: _E,
        sizes: Sequence[Sequence[int]],
        crop: Literal["center", "random"] = "center",
        interpolation: Interpolation = None,
        seed: int | None = None,
    ) -> _E:
        """Resize and crop the image to the one of `sizes` that is nearest in aspect ratio.

        Each size is `(height, width)`. The image is scaled until it covers that size, and `crop`
        says which part is kept: "center" or "random".
        """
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
        """Cut out the middle of the image, and pad a smaller image with zeros.

        `size` is `(height, width)`, or one number for a square.
        """
        return self._then("center_crop", size=size)

    def random_crop(
        self: _E,
        size: Size,
        padding: Size = 0,
        fill: int | Sequence[int] = 0,
        pad_if_needed: bool = False,
        seed: int | None = None,
    ) -> _E:
        """Cut out a part of `size` at a random place, as torchvision's `RandomCrop` does.

        The image first gets a border of `padding`, which is one width, `(sides, top and bottom)` or
        `(left, top, right, bottom)`. With `pad_if_needed`, an image that is still too small is
        padded further. `fill` is one value, or one for each channel.
        """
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
        """Cut out a random part of the image, and scale it to `size`.

        As in torchvision's `RandomResizedCrop`, `scale` is the range of the part's share of the
        area, and `ratio` the range of its aspect ratio. `size` is `(height, width)`, or one number
        for a square. `interpolation` is as for `resize`.
        """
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
        """Change the colours at random, as torchvision's `ColorJitter` does.

        Each argument is an amount, or a `(min, max)` range. The changes apply in a random order,
        and leave alpha and masks alone.
        """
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
        """Convert an image to floats, as `(x / 255 - mean) / std`, or with 65535 for uint16.

        `mean` and `std` are one number, or one for each channel. `layout="CHW"` puts the channels
        first, as PyTorch's models expect. `dtype` is "float32", "float16" or "bfloat16". The only
        image step that may follow is `random_erasing`.
        """
        return self._then("normalize", mean=mean, std=std, layout=layout, dtype=dtype_name(dtype))
