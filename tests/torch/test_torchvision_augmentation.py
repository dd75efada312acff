"""The augmenting steps give torchvision's and timm's pixels, and draw as they do."""

import itertools
import math
import random

import numpy as np
import pytest
import timm.data.auto_augment as timm_augment
import torch
from PIL import Image
from support.pictures import apply, apply_all, coordinates, difference, draws, photo
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

from headrace import col

FILL = (10, 200, 90)
MODES = {name: v2.InterpolationMode(name) for name in ("nearest", "bilinear", "bicubic")}
# No level is near 0 or 255, so stretching the contrast changes something.
PICTURE = (photo(41, 53, grain=20) * 0.8 + 20).astype("u1")


def noise(height, width, channels=3):
    return np.random.default_rng(height).integers(0, 256, (height, width, channels), "u1")


def on_tensor(transform, image):
    return transform(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def on_pillow(transform, image):
    return np.asarray(transform(Image.fromarray(image)))


def assert_alike(got, want):
    """Compare the columns of two samples by Kolmogorov and Smirnov's test, at a level of 1e-4."""
    for ours, theirs in zip(np.transpose(got), np.transpose(want), strict=True):
        places = np.concatenate([ours, theirs])
        below = [np.searchsorted(np.sort(x), places, "right") / len(x) for x in (ours, theirs)]
        assert np.abs(below[0] - below[1]).max() < 2.23 * math.sqrt(1 / len(ours) + 1 / len(theirs))


@pytest.mark.parametrize(
    ("step", "transform", "tolerance"),
    [
        (col().random_vertical_flip(1), v2.RandomVerticalFlip(1), 0),
        (col().random_solarize(100, 1), v2.RandomSolarize(100, 1), 0),
        (col().random_grayscale(1), v2.RandomGrayscale(1), 1),
        (col().resize(20, max_size=25), v2.Resize(20, max_size=25), 1),
        (col().pad((3, 1), FILL), v2.Pad((3, 1), FILL), 0),
        *(
            (col().pad((1, 9, 4, 0), 0, mode), v2.Pad((1, 9, 4, 0), 0, mode), 0)
            for mode in ("constant", "edge", "reflect", "symmetric")
        ),
        *(
            (col().gaussian_blur(size, sigma), v2.GaussianBlur(size, sigma), 1)
            for size, sigma in [(1, 1), (3, 0.1), (5, 0.7), ((3, 9), 2), (23, 2), (23, 9)]
        ),
    ],
)
def test_a_step_agrees_with_torchvision(step, transform, tolerance):
    images = [noise(*shape) for shape in [(75, 100), (101, 13), (30, 30), (12, 200)]]
    for got, image in zip(apply_all(step, images), images, strict=True):
        assert difference(got, on_tensor(transform, image)).max() <= tolerance


def warps(interpolation):
    """Yield steps whose draws are fixed, each with torchvision's function."""
    ours = {"interpolation": interpolation, "fill": FILL}
    theirs = {"interpolation": MODES[interpolation], "fill": list(FILL)}
    for angle, options in [
        *itertools.product([17, -101.5, 90, 180], [{"expand": True}]),
        *itertools.product([17, -101.5, 180], [{}, {"center": [9, 30]}]),
    ]:
        step = col().random_rotation((angle, angle), **options, **ours)
        yield step, lambda x, a=angle, o=options: F.rotate(x, a, **o, **theirs)
    for angle, zoom, (x, y), center in [(33, 1.3, (12, -7), None), (-5, 0.61, (0, 25), [3, 4])]:
        step = col().random_affine(
            (angle,) * 2, None, (zoom,) * 2, (x, x, y, y), center=center, **ours
        )
        fixed = {"angle": angle, "translate": [0, 0], "scale": zoom, "shear": [x, y]}
        yield step, lambda x, f=fixed, c=center: F.affine(x, **f, center=c, **theirs)


@pytest.mark.parametrize("image", [noise(64, 64), noise(45, 80)], ids=["square", "wide"])
def test_a_warp_agrees_with_torchvision(image):
    for step, function in warps("nearest"):
        for reference in (on_tensor, on_pillow):
            differs = difference(apply(step, image), reference(function, image)).any(-1)
            assert differs.mean() < 0.005, step
    for step, function in [*warps("bilinear"), *warps("bicubic")]:
        assert difference(apply(step, image), on_pillow(function, image)).max() <= 1, step


def match(results, candidates, tolerance=1, strays=0.005):
    """Return which candidate each result is. A share of `strays` may be off by any amount."""
    candidates = np.array(candidates, np.int16)
    distinct = {result.tobytes(): result for result in results}
    rough = candidates[:, ::3, ::3]
    found = {}
    for key, result in distinct.items():
        found[key] = np.abs(rough - result[::3, ::3]).sum((1, 2, 3)).argmin()
        wrong = (np.abs(candidates[found[key]] - result) > tolerance).any(-1).mean()
        assert wrong < strays, found[key]
    return np.array([found[result.tobytes()] for result in results])


def assert_drawn_from(results, candidates, chances, **limits):
    """Check that the results are the candidates, each about as often as its chance says."""
    counts = np.bincount(match(results, candidates, **limits), minlength=len(candidates))
    # Of candidates that look the same, only the first can be told.
    expected = np.bincount(match(candidates, candidates), chances, len(candidates)) * len(results)
    assert sum(chances) == pytest.approx(1)
    assert (np.abs(counts - expected) <= 4.5 * np.sqrt(expected) + 1).all()


def outcomes(policy, name, level, bins, image):
    """Return the equally likely results of one of torchvision's operations."""
    magnitudes, signed = policy._AUGMENTATION_SPACE[name]
    magnitudes = magnitudes(bins, *image.shape[:2])
    magnitude = 0.0 if magnitudes is None else float(magnitudes[level])
    transform = policy._apply_image_or_video_transform
    return [
        on_pillow(lambda x, m=m: transform(x, name, m, policy.interpolation, policy._fill), image)
        for m in ((magnitude, -magnitude) if signed else (magnitude,))
    ]


def flattened(groups):
    """Return the members of equally likely groups, and their chances."""
    chances = [1 / len(groups) / len(group) for group in groups for _ in group]
    return [member for group in groups for member in group], chances


@pytest.mark.parametrize(("magnitude", "interpolation"), [(9, "nearest"), (23, "bilinear")])
def test_rand_augment_has_torchvisions_operations(magnitude, interpolation):
    policy = v2.RandAugment(interpolation=MODES[interpolation], fill=FILL)
    groups = [outcomes(policy, name, magnitude, 31, PICTURE) for name in policy._AUGMENTATION_SPACE]
    step = col().rand_augment(1, magnitude, interpolation=interpolation, fill=FILL)
    assert_drawn_from(draws(step, PICTURE, 3000), *flattened(groups))


def test_the_operations_that_need_no_rounding_are_exact():
    policy = v2.TrivialAugmentWide(fill=FILL)
    results = {x.tobytes() for x in draws(col().trivial_augment(fill=FILL), PICTURE, 12_000)}
    names = ["TranslateX", "TranslateY", "Posterize", "Solarize", "Equalize"]
    for name, level in itertools.product(names, range(31)):
        assert {x.tobytes() for x in outcomes(policy, name, level, 31, PICTURE)} <= results


def test_rand_augment_applies_its_operations_independently():
    results = draws(col().rand_augment(2, fill=FILL), np.zeros((32, 32, 3), "u1"), 3000)
    assert results.any((1, 2, 3)).mean() == pytest.approx(1 - (9 / 14) ** 2, abs=0.035)


def test_trivial_augment_has_torchvisions_operations():
    policy = v2.TrivialAugmentWide(interpolation=MODES["bilinear"], fill=FILL)
    cases = itertools.product(policy._AUGMENTATION_SPACE, range(8))
    groups = [outcomes(policy, name, level, 8, PICTURE) for name, level in cases]
    step = col().trivial_augment(8, "bilinear", FILL)
    assert_drawn_from(draws(step, PICTURE, 6000), *flattened(groups))


@pytest.mark.parametrize("name", ["imagenet", "cifar10", "svhn"])
def test_auto_augment_has_torchvisions_policies(name):
    policy = v2.AutoAugment(v2.AutoAugmentPolicy(name), MODES["bilinear"], FILL)
    picture, every = PICTURE[:29, :37], []
    for pair in policy._policies:
        branches = [(picture, 1 / len(policy._policies))]
        for operation, p, level in pair:
            skipped = [(image, chance * (1 - p)) for image, chance in branches]
            groups = [(outcomes(policy, operation, level, 10, x), c) for x, c in branches]
            branches = skipped + [(x, c * p / len(group)) for group, c in groups for x in group]
        every += [branch for branch in branches if branch[1] > 0]
    results = draws(col().auto_augment(name, "bilinear", FILL), picture, 8000)
    # The first operation may be a level off. Equalize magnifies that, and Solarize makes it a jump.
    assert_drawn_from(results, *zip(*every, strict=True), tolerance=8, strays=0.02)


@pytest.mark.parametrize(
    ("policy", "config", "magnitude"),
    [("timm", "rand-m7", 7), ("timm_increasing", "rand-m9-inc1", 9)],
)
def test_rand_augment_has_timms_operations(policy, config, magnitude, monkeypatch):
    options = {"img_mean": FILL, "interpolation": Image.Resampling.BICUBIC}
    groups = []
    for operation in timm_augment.rand_augment_transform(config, options).ops:
        assert operation.prob == 0.5
        operation.prob, signed = 1, []
        for sign in (1, -1):
            monkeypatch.setattr(timm_augment, "_randomly_negate", lambda v, sign=sign: v * sign)
            signed.append(on_pillow(operation, PICTURE))
        groups += [signed, [PICTURE]]
    step = col().rand_augment(1, magnitude, interpolation="bicubic", fill=FILL, policy=policy)
    assert_drawn_from(draws(step, PICTURE, 4000), *flattened(groups))


def test_a_noisy_magnitude_is_spread_and_limited_as_timms_is():
    """A dark, flat image shows the magnitude as SolarizeAdd's amount, which nothing else gives."""
    dark = np.full((4, 4, 3), 10, "u1")
    step = col().rand_augment(1, 9, fill=10, magnitude_std=1, policy="timm_increasing")
    levels = draws(step, dark, 9000)[:, 0, 0, :1]
    operation = timm_augment.AugmentOp("SolarizeAdd", 1, 9, {"magnitude_std": 1})
    random.seed(0)
    want = [on_pillow(operation, dark)[0, 0, :1] for _ in range(1000)]
    assert_alike(levels[(levels > 30) & (levels < 200)][:, None], want)


def parameters_of(transform, count, height, width):
    torch.manual_seed(0)
    return [transform.make_params([torch.empty(3, height, width)]) for _ in range(count)]


def test_random_erasing_draws_boxes_as_torchvision_does():
    erased = draws(col().random_erasing(0.7), np.ones((40, 60), "u1"), 3000) == 0
    rows, columns = erased.any(2), erased.any(1)
    boxes = np.stack([rows.argmax(1), columns.argmax(1), rows.sum(1), columns.sum(1)], 1)
    assert np.array_equal(erased.sum((1, 2)), boxes[:, 2] * boxes[:, 3])
    assert rows.any(1).mean() == pytest.approx(0.7, abs=0.035)
    want = [[p[key] for key in "ijhw"] for p in parameters_of(v2.RandomErasing(), 2000, 40, 60)]
    assert_alike(boxes[rows.any(1)], want)


def test_random_affine_draws_as_torchvision_does():
    """The place in the source that some pixels come from depends on every draw."""
    ranges = {"degrees": (-10, 25), "translate": (0.1, 0.2), "scale": (0.9, 1.6)}
    ranges["shear"] = (-5, 20, -15, 0)
    grid, probes = coordinates(48, 64), (..., [24, 24, 32], [32, 42, 32], slice(2))

    def features(images):
        centre, right, below = np.moveaxis(np.array(images, int)[probes], 1, 0)
        return np.hstack([centre, right - centre, below - centre])

    transform = v2.RandomAffine(**ranges)
    torch.manual_seed(0)
    want = [on_pillow(transform, grid) for _ in range(1500)]
    assert_alike(features(draws(col().random_affine(**ranges), grid, 1500)), features(want))


def test_random_rotation_draws_its_angle_evenly():
    sources = draws(col().random_rotation(40), coordinates(81, 81), 1500)[:, 40, 78, :2] - 40.0
    want = np.random.default_rng(0).uniform(-40, 40, (1500, 1))
    assert_alike(np.degrees(np.arctan2(sources[:, :1], sources[:, 1:])), want)


def test_gaussian_blur_draws_sigma_as_torchvision_does():
    stripe = np.zeros((1, 25, 1), "u1")
    stripe[0, 12] = 255
    sigmas = np.array([p["sigma"][0] for p in parameters_of(v2.GaussianBlur(23), 2000, 1, 25)])
    peaks = 255 / np.exp(-0.5 * (np.arange(-11, 12) / sigmas[:, None]) ** 2).sum(1, keepdims=True)
    assert_alike(draws(col().gaussian_blur(23), stripe, 2000)[:, 0, 12], peaks.round())
