"""Labels against torchvision's tv_tensors."""

import numpy as np
import pytest
from support.pictures import apply_all, coordinates
from torchvision import tv_tensors
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

import headrace as hr
from headrace import col

SIZE = (60, 84)
NEAREST = {"interpolation": v2.InterpolationMode.NEAREST_EXACT}


def scene(seed):
    r = np.random.default_rng(seed)
    corners = r.uniform(0, 1, (12, 2)) * SIZE[::-1]
    boxes = np.hstack([corners, np.minimum(corners + r.uniform(1, 30, (12, 2)), SIZE[::-1])])
    masks = r.integers(0, 2, (12, 10, 14), np.uint8).repeat(6, 1).repeat(6, 2)
    points = r.uniform(2, 58, (12, 3, 2)).astype("f4")
    return {"x": coordinates(*SIZE), "boxes": boxes.astype("f4"), "masks": masks, "points": points}


def cropped(x, image):
    """Crop where our random crop fell, which its first pixel tells."""
    return F.crop(x, int(image[0, 0, 0]), int(image[0, 0, 1]), 30, 40)


CASES = {
    "crop": (col("x").random_crop((30, 40)), cropped),
    "padded crop": (col("x").center_crop((70, 41)), lambda x, _: F.center_crop(x, (70, 41))),
    "flips": (col("x").random_flip(1).random_vertical_flip(1), lambda x, _: F.vflip(F.hflip(x))),
    "resize": (
        col("x").resize(23, max_size=29),
        lambda x, _: F.resize(x, 23, max_size=29, **NEAREST),
    ),
    "pad": (col("x").pad((1, 2, 3, 4)), lambda x, _: F.pad(x, [1, 2, 3, 4])),
    "rotation": (col("x").random_rotation((25, 25)), lambda x, _: F.rotate(x, 25)),
    "affine": (
        col("x").random_affine((10, 10), scale=(1.3, 1.3), shear=(7, 7)).center_crop(50),
        lambda x, _: F.center_crop(F.affine(x, 10, [0, 0], 1.3, [7, 0]), 50),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_labels_move_as_tv_tensors_do(name):
    recipe, transform = CASES[name]
    scenes = [scene(seed) for seed in range(4)]
    call = hr.annotated(recipe, col("boxes"), np.arange(12), col("masks"), col("points"))
    for given, got in zip(scenes, apply_all(call, scenes), strict=True):
        boxes, masks, points = (
            transform(labels, got["image"])
            for labels in (
                tv_tensors.BoundingBoxes(given["boxes"], format="XYXY", canvas_size=SIZE),
                tv_tensors.Mask(given["masks"]),
                tv_tensors.KeyPoints(given["points"], canvas_size=SIZE),
            )
        )
        boxes, kept = F.sanitize_bounding_boxes(F.clamp_bounding_boxes(boxes))
        assert got["labels"].tolist() == kept.nonzero()[:, 0].tolist()
        np.testing.assert_allclose(got["boxes"], boxes, atol=1e-3)
        assert (got["masks"] != masks[kept].numpy()).mean() < 1e-3
        points = points[kept].numpy()
        inside = ((points >= 0) & (points < masks.shape[:0:-1])).all(-1, keepdims=True)
        np.testing.assert_allclose(
            got["keypoints"], np.dstack([points * inside, inside]), atol=1e-3
        )
