"""Test images, and a way to pass them through an expression."""

import io

import numpy as np
from PIL import Image

import headrace as hr

DECODE = hr.col().decode_image


def photo(height, width, grain=6.0):
    """Smooth shapes, hard edges and grain, as an RGB array."""
    y, x = np.mgrid[:height, :width]
    waves = [np.sin(x / (9 + 7 * c) + c) * np.cos(y / (23 - 5 * c)) for c in range(3)]
    edges = 40 * ((x // 61 + y // 47) % 2)
    noise = np.random.default_rng(0).normal(0, grain, (height, width))
    return np.clip(110 + 90 * np.stack(waves, -1) + (edges + noise)[..., None], 0, 255).astype("u1")


def coordinates(height, width):
    """An image whose pixels are their own row and column, which shows where a crop fell."""
    return np.stack([*np.mgrid[:height, :width], np.ones((height, width))], -1).astype("u1")


def encode(image, kind="PNG", **options):
    out = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(out, kind, **options)
    return out.getvalue()


def pillow(data, mode="RGB"):
    return Image.open(io.BytesIO(data)).convert(mode)


def apply_all(expression, items, seed=0):
    return list(hr.Dataset.from_generator(lambda: items).map(expression).with_options(seed=seed))


def apply(expression, item):
    (result,) = apply_all(expression, [item])
    return result


def draws(expression, image, count):
    """Return one array of a random expression's results for many copies of an image."""
    copies = hr.Dataset.from_tensor_slices(image[None]).repeat(count)
    return next(iter(copies.map(expression).batch(count).with_options(seed=0)))


def difference(got, want):
    """The absolute differences of two uint8 images, one of which may lack its only channel."""
    want = np.atleast_3d(np.asarray(want))
    assert got.dtype == np.uint8
    assert np.atleast_3d(got).shape == want.shape
    return np.abs(np.atleast_3d(got).astype(int) - want)
