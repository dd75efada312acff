"""Image steps, compared with torchvision's."""

import io

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision.transforms import v2

import headrace as hr

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SHAPES = [(75, 100), (101, 67), (64, 64), (3, 200), (1, 1), (30, 45)]


def noise(height, width):
    return np.random.default_rng(height).integers(0, 256, (height, width, 3), "u1")


def ours(expression, items):
    return list(hr.Dataset.from_generator(lambda: items).map(expression).with_options(seed=0))


def theirs(transform, image):
    return transform(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()


@pytest.mark.parametrize(
    ("step", "transform", "tolerance"),
    [
        (hr.col().resize(40), v2.Resize(40), 1),
        (hr.col().resize((33, 90)), v2.Resize((33, 90)), 1),
        (hr.col().resize(40, "bicubic"), v2.Resize(40, v2.InterpolationMode.BICUBIC), 2),
        (hr.col().center_crop(32), v2.CenterCrop(32), 0),
        (hr.col().center_crop((70, 21)), v2.CenterCrop((70, 21)), 0),
        (hr.col().random_flip(1), v2.RandomHorizontalFlip(1), 0),
        (
            hr.col().random_resized_crop(24, scale=(2, 3)),  # never fits, so it falls back
            v2.RandomResizedCrop(24, scale=(2, 3)),
            1,
        ),
        *(
            (hr.col().color_jitter(**{name: (f, f)}), v2.ColorJitter(**{name: (f, f)}), 2)
            for name, factors in {
                "brightness": (0.7, 1.3),
                "contrast": (0.7, 1.3),
                "saturation": (0.7, 1.3),
                "hue": (-0.5, -0.07, 0.2),
            }.items()
            for f in factors
        ),
    ],
)
def test_a_step_agrees_with_torchvision(step, transform, tolerance):
    images = [noise(*shape) for shape in SHAPES]
    for got, image in zip(ours(step, images), images, strict=True):
        want = theirs(transform, image)
        assert got.shape == want.shape
        assert np.abs(got.astype(int) - want).max() <= tolerance


def test_random_resized_crop_draws_boxes_as_torchvision_does():
    grid = np.stack(np.mgrid[:48, :64], -1).astype("u1")
    crops = ours(hr.col().random_resized_crop(64, interpolation="nearest"), [grid] * 4000)
    got = np.array([[*crop[0, 0], *(crop[-1, -1] - crop[0, 0] + 1)] for crop in crops])
    torch.manual_seed(0)
    draw, image = v2.RandomResizedCrop.get_params, torch.empty(3, 48, 64)
    want = np.array([draw(image, (0.08, 1), (3 / 4, 4 / 3)) for _ in crops])
    # Kolmogorov and Smirnov's distance, for top, left, height and width. Chance is under 0.05.
    levels = np.arange(65)[:, None, None]
    assert np.abs((got <= levels).mean(1) - (want <= levels).mean(1)).max() < 0.05


def test_the_imagenet_validation_recipe_agrees_to_one_level():
    file = io.BytesIO()
    Image.fromarray(noise(375, 500)).save(file, "JPEG")
    recipe = hr.col().decode_image().resize(256).center_crop(224).normalize(MEAN, STD, "CHW")
    (got,) = ours(recipe, [file.getvalue()])
    steps = [v2.Resize(256), v2.CenterCrop(224), v2.ToImage(), v2.ToDtype(torch.float32, True)]
    want = v2.Compose([*steps, v2.Normalize(MEAN, STD)])(Image.open(file))
    np.testing.assert_allclose(got, want.numpy(), atol=1.001 / 255 / min(STD))


def test_bfloat16_is_float32_rounded_as_torch_rounds_it():
    steps = tuple(hr.col().normalize(MEAN, STD, "CHW", dtype) for dtype in ("float32", "bfloat16"))
    ((full, short),) = hr.Dataset.from_tensor_slices(noise(21, 37)[None]).map(steps).to_torch()
    assert short.dtype == torch.bfloat16
    assert torch.equal(short, full.to(torch.bfloat16))
