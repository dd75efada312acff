"""The methods of an expression that augment images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeVar

from .images import Amount, Interpolation, Size
from .node import Node

_E = TypeVar("_E", bound="AugmentationSteps")
Fill = int | Sequence[int]


class AugmentationSteps(Node):
    """Image steps with the arguments and defaults of torchvision's transforms.

    `fill` is a level, or one for each channel. Without an `interpolation`, a warp takes the nearest
    pixel. A mask is always warped so, and steps that change colours leave it alone.
    """

    __slots__ = ()

    def with_probability(self: _E, p: float, steps: int = 1, seed: int | None = None) -> _E:
        """Apply the last `steps` image steps with probability `p`, and otherwise skip them."""
        return self._then("with_probability", p=p, steps=steps, seed=seed)

    def rand_augment(
        self: _E,
        num_ops: int = 2,
        magnitude: float = 9,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = None,
        fill: Fill = 0,
        magnitude_std: float = 0,
        policy: Literal["torchvision", "timm", "timm_increasing"] = "torchvision",
        seed: int | None = None,
    ) -> _E:
        """Apply `num_ops` random operations at one `magnitude`, as RandAugment does.

        With the `policy` "torchvision", the magnitude runs up to `num_magnitude_bins - 1`. "timm"
        and "timm_increasing" have timm's operations, apply each half of the time, and have
        magnitudes up to 10. `magnitude_std` adds normal noise to the magnitude for each operation.

        Warps use `interpolation`, which is "nearest" by default, and put `fill` where the image no
        longer reaches.
        """
        return self._then(
            "rand_augment",
            num_ops=num_ops,
            magnitude=magnitude,
            num_magnitude_bins=num_magnitude_bins,
            interpolation=interpolation,
            fill=fill,
            magnitude_std=magnitude_std,
            policy=policy,
            seed=seed,
        )

    def trivial_augment(
        self: _E,
        num_magnitude_bins: int = 31,
        interpolation: Interpolation = None,
        fill: Fill = 0,
        seed: int | None = None,
    ) -> _E:
        """Apply one random operation at a random magnitude, as `TrivialAugmentWide` does."""
        return self._then(
            "trivial_augment",
            num_magnitude_bins=num_magnitude_bins,
            interpolation=interpolation,
            fill=fill,
            seed=seed,
        )

    def auto_augment(
        self: _E,
        policy: Literal["imagenet", "cifar10", "svhn"] = "imagenet",
        interpolation: Interpolation = None,
        fill: Fill = 0,
        seed: int | None = None,
    ) -> _E:
        """Apply one of the 25 pairs of operations that AutoAugment learned for a dataset.

        `policy` is "imagenet", "cifar10" or "svhn". The other arguments are as for `rand_augment`.
        """
        return self._then(
            "auto_augment", policy=policy, interpolation=interpolation, fill=fill, seed=seed
        )

    def random_erasing(
        self: _E,
        p: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Amount | Literal["random"] = 0,
        seed: int | None = None,
    ) -> _E:
        """With probability `p`, paint over a random rectangle. It may follow `normalize`.

        `scale` is the range of its share of the area, and `ratio` the range of its aspect ratio.
        `value` is one number, one for each channel, or "random" for noise. The noise is standard
        normal after `normalize`, and any level before it.
        """
        return self._then("random_erasing", p=p, scale=scale, ratio=ratio, value=value, seed=seed)

    def gaussian_blur(
        self: _E, kernel_size: Size, sigma: Amount = (0.1, 2.0), seed: int | None = None
    ) -> _E:
        """Blur by a `sigma`, or one from a range. `kernel_size` is odd, or `(width, height)`."""
        return self._then("gaussian_blur", kernel_size=kernel_size, sigma=sigma, seed=seed)

    def random_grayscale(self: _E, p: float = 0.1, seed: int | None = None) -> _E:
        """Turn grey with probability `p`, and keep the number of channels."""
        return self._then("random_grayscale", p=p, seed=seed)

    def random_solarize(self: _E, threshold: float, p: float = 0.5, seed: int | None = None) -> _E:
        """With probability `p`, invert the levels from `threshold` to 255."""
        return self._then("random_solarize", threshold=threshold, p=p, seed=seed)

    def random_vertical_flip(self: _E, p: float = 0.5, seed: int | None = None) -> _E:
        """Swap top and bottom with probability `p`."""
        return self._then("random_vertical_flip", p=p, seed=seed)

    def random_rotation(
        self: _E,
        degrees: Amount,
        interpolation: Interpolation = None,
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Fill = 0,
        seed: int | None = None,
    ) -> _E:
        """Turn by up to `degrees` either way, or anticlockwise by an angle in `(min, max)`.

        With `expand`, the result grows to hold the whole image. `center` is `(x, y)`.
        """
        return self._then(
            "random_rotation",
            degrees=degrees,
            interpolation=interpolation,
            expand=expand,
            center=center,
            fill=fill,
            seed=seed,
        )

    def random_affine(
        self: _E,
        degrees: Amount,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Amount | None = None,
        interpolation: Interpolation = None,
        fill: Fill = 0,
        center: Sequence[float] | None = None,
        seed: int | None = None,
    ) -> _E:
        """Shear, turn clockwise, scale and shift at random, and keep the size.

        `translate` is the largest shift, as shares of `(width, height)`. `shear` is in degrees: an
        amount or a range along x, or a range along x and then one along y.
        """
        return self._then(
            "random_affine",
            degrees=degrees,
            translate=translate,
            scale=scale,
            shear=shear,
            interpolation=interpolation,
            fill=fill,
            center=center,
            seed=seed,
        )

    def pad(
        self: _E,
        padding: Size,
        fill: Fill = 0,
        padding_mode: Literal["constant", "edge", "reflect", "symmetric"] = "constant",
    ) -> _E:
        """Add a border of `fill` to the image.

        `padding` is one width, `(sides, top and bottom)` or `(left, top, right, bottom)`. Besides
        "constant", `padding_mode` may be "edge", "reflect" or "symmetric".
        """
        return self._then("pad", padding=padding, fill=fill, padding_mode=padding_mode)
