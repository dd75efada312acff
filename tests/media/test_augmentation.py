"""Probabilities, masks, alpha and erasing. tests/torch compares the pixels with torchvision's."""

import numpy as np
import pytest
from support.pictures import DECODE, apply, apply_all, coordinates, draws, encode, photo

import headrace as hr
from headrace import col

PICTURE = photo(24, 32)
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@pytest.mark.parametrize(
    ("step", "share"),
    [
        (col().random_grayscale(), 0.1),
        (col().random_solarize(128, 0.2), 0.2),
        (col().random_vertical_flip(), 0.5),
        (col().gaussian_blur(5, 2).with_probability(0.8), 0.8),
        (col().random_flip().with_probability(0.5), 0.25),
        (col().random_flip(1).with_probability(0.5).with_probability(0.6), 0.3),
        (col().random_flip(1).random_grayscale(1).with_probability(0, steps=2), 0),
        (col().random_flip(1).random_grayscale(1).with_probability(0), 1),
    ],
)
def test_a_step_applies_as_often_as_it_is_told(step, share):
    changed = (draws(step, PICTURE, 1500) != PICTURE).any((1, 2, 3))
    assert changed.mean() == pytest.approx(share, abs=0.04 if 0 < share < 1 else 0)


def test_a_run_of_steps_is_taken_or_skipped_whole_and_later_steps_always_run():
    inner = col().random_flip(1).random_vertical_flip(1).with_probability(0.5)
    results = draws(inner.with_probability(0.6, steps=2).random_solarize(0, 1), PICTURE, 4000)
    shares = [
        (results == 255 - outcome).all((1, 2, 3)).mean()
        for outcome in (PICTURE, PICTURE[:, ::-1], PICTURE[::-1, ::-1])
    ]
    assert shares == pytest.approx([0.4, 0.3, 0.3], abs=0.03)
    assert sum(shares) == pytest.approx(1)


def test_a_step_that_is_taken_draws_as_it_would_without_a_probability():
    jitter = col().color_jitter(0.5, 0.5, seed=1)
    always, sometimes = (draws(x, PICTURE, 50) for x in (jitter, jitter.with_probability(0.5)))
    taken = (sometimes != PICTURE).any((1, 2, 3))
    assert 10 < taken.sum() < 40
    assert np.array_equal(sometimes[taken], always[taken])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ((col() + 1).with_probability(0.5), "straight after an image step"),
        (col().random_flip().with_probability(1.5), "p must be from 0 to 1"),
        (col().random_flip().with_probability(0.5, steps=0), "steps must be at least 1"),
        (col().normalize(0, 1).with_probability(0.5), "normalize cannot"),
        (col().random_erasing(value="pixel"), 'or "random"'),
        ((col() / 255).random_erasing(), "straight after normalize"),
    ],
)
def test_a_misplaced_or_misspelt_step_is_refused(step, message):
    with pytest.raises(hr.PlanError, match=message):
        hr.Dataset.from_tensor_slices(PICTURE[None]).map(step)


MOVES = {
    "rand_augment": lambda x, **how: x.rand_augment(3, 20, magnitude_std=4, **how),
    "timm's": lambda x, **how: x.rand_augment(3, policy="timm_increasing", **how),
    "trivial_augment": lambda x, **how: x.trivial_augment(**how),
    "auto_augment": lambda x, **how: x.auto_augment("svhn", **how),
    "random_rotation": lambda x, **how: x.random_rotation(90, expand=True, **how),
    "random_affine": lambda x, **how: x.random_affine(30, (0.2, 0.2), (0.5, 2), 9, **how),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_a_mask_moves_as_its_pictures_alpha_does(move):
    """No operation recolours alpha, so it shows where the picture's pixels went."""
    classes = np.random.default_rng(0).choice(np.array([3, 20, 200], "u1"), PICTURE.shape[:2])
    files = [(encode(np.dstack([PICTURE, classes])), encode(classes))] * 150
    picture = move(col(0).decode_image("RGBA"), fill=255, seed=1)
    mask = move(col(1).decode_image("index"), interpolation="bicubic", fill=255, seed=1)
    pairs = apply_all((picture, mask), files)
    assert all(np.array_equal(image[..., 3], moved) for image, moved in pairs)
    assert set(np.concatenate([moved.ravel() for _, moved in pairs])) == {3, 20, 200, 255}


def test_a_mask_keeps_its_values_and_takes_no_colour_as_its_fill():
    mask = PICTURE[..., 0]
    recoloured = DECODE("index").gaussian_blur(5).random_grayscale(1).random_solarize(9, 1)
    got = apply(recoloured.random_erasing(1, value=MEAN).pad(1, (7, 8, 9)), encode(mask))
    assert np.array_equal(got, np.pad(mask, 1))


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric"])
@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (4, 3)])
def test_padding_wider_than_the_image_goes_on_as_numpys_does(mode, shape):
    image = coordinates(*shape)
    got = apply(col().pad((11, 7, 0, 13), padding_mode=mode), image)
    assert np.array_equal(got, np.pad(image, ((7, 13), (11, 0), (0, 0)), mode))


def test_max_size_leaves_a_sliver_one_pixel():
    assert apply(col().resize(8, max_size=10), photo(200, 2)).shape == (10, 1, 3)


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_erasing_after_normalize_paints_the_box_that_it_would_before(layout, dtype):
    value = (9.5, -7, 100)
    flipped = col().random_flip(1).random_vertical_flip(1).random_solarize(99, 1)
    normalized = flipped.normalize(MEAN, STD, layout, dtype)
    plain, got = (
        draws(x, PICTURE, 40).transpose(0, *((2, 3, 1) if layout == "CHW" else (1, 2, 3)))
        for x in (normalized, normalized.random_erasing(value=value, seed=1))
    )
    boxes = draws(col().random_erasing(seed=1), np.ones_like(PICTURE), 40) == 0
    assert boxes.any()
    assert np.array_equal(got, np.where(boxes, value, plain))


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_erasing_noise_is_standard_normal_and_independent(layout):
    box = {"p": 1, "scale": (0.25, 0.25), "ratio": (1, 1), "value": "random"}
    step = col().normalize(-100, 1, layout).random_erasing(**box)
    images = draws(step, np.zeros((40, 40, 3), "u1"), 200)
    noise = images[images < 50].reshape(200, *((3, 20, 20) if layout == "CHW" else (20, 20, 3)))
    quantiles = np.quantile(noise, [0.0228, 0.1587, 0.5, 0.8413, 0.9772])
    assert quantiles == pytest.approx([-2, -1, 0, 1, 2], abs=0.025)
    for axis in range(4):
        assert abs((noise * np.roll(noise, 1, axis)).mean()) < 0.01


def test_erasing_noise_in_bytes_takes_every_level_evenly():
    step = col().random_erasing(1, value="random")
    counts = np.bincount(draws(step, np.zeros((64, 64), "u1"), 400).ravel(), minlength=256)[1:]
    assert counts == pytest.approx(np.full(255, counts.mean()), rel=0.15)
