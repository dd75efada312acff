"""Scaling a JPEG in the DCT stays close to Pillow on real photographs, the most detailed too."""

from importlib import metadata

import pytest
from PIL import Image, ImageOps
from support.pictures import DECODE, apply, difference, encode, pillow

FILTERS = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC}
PHOTOGRAPHS = {
    "astronaut": ("scikit-image", "skimage/data/astronaut.png"),
    "brick": ("scikit-image", "skimage/data/brick.png"),
    "grass": ("scikit-image", "skimage/data/grass.png"),
    "gravel": ("scikit-image", "skimage/data/gravel.png"),
    "motorcycle": ("scikit-image", "skimage/data/motorcycle_left.png"),
    "page": ("scikit-image", "skimage/data/page.png"),
    "china": ("scikit-learn", "sklearn/datasets/images/china.jpg"),
}
# Each scale is at its worst from the factor at which it starts: 4, 9 and 32.
FACTORS = 2, 2.2, 3, 4, 4.3, 6, 8, 9, 10, 12, 16, 20, 32, 50


def photograph(name):
    package, path = PHOTOGRAPHS[name]
    with Image.open(metadata.distribution(package).locate_file(path)) as image:
        return image.convert("RGB")


def worst_mean_difference(data):
    whole = pillow(data)
    cases = [(min(whole.size) // factor, name) for factor in FACTORS for name in FILTERS]
    results = apply(tuple(DECODE().resize(int(size), name) for size, name in cases), data)
    return max(
        difference(got, whole.resize(got.shape[1::-1], FILTERS[name])).mean()
        for got, (_, name) in zip(results, cases, strict=True)
    )


@pytest.mark.parametrize("name", PHOTOGRAPHS)
def test_a_photograph_is_about_a_level_from_pillows_at_most(name):
    assert worst_mean_difference(encode(photograph(name), "JPEG", quality=92)) < 1.2


@pytest.mark.parametrize("name", PHOTOGRAPHS)
@pytest.mark.parametrize("options", [{"subsampling": 0}, {"progressive": True}], ids=str)
def test_full_contrast_and_an_odd_size_keep_it_within_two_levels(name, options):
    image = ImageOps.autocontrast(photograph(name), cutoff=2)
    image = image.crop((0, 0, image.width - 7, image.height - 3))
    assert worst_mean_difference(encode(image, "JPEG", quality=98, **options)) < 2
