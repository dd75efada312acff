"""Image steps give each frame of a clip what they would give that frame alone."""

import numpy as np
import pytest

import headrace as hr

CLIPS = np.random.default_rng(0).integers(0, 256, (12, 4, 20, 28, 3), np.uint8)
MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)

RECIPES = {
    "crops": lambda x: x.random_resized_crop(12).random_flip().random_crop(14, padding=2),
    "sizes": lambda x: x.random_shortest_size([8, 12, 16]).pad(1),
    "buckets": lambda x: x.resize_to_bucket([(8, 8), (8, 16)], "random"),
    "colours": lambda x: x.color_jitter(0.4, 0.4, 0.4, 0.1).random_grayscale(0.3),
    "some": lambda x: x.gaussian_blur(3).with_probability(0.5).random_solarize(128),
    "warps": lambda x: x.random_affine(30).random_rotation(20).random_vertical_flip(),
    "rand_augment": lambda x: x.rand_augment().rand_augment(policy="timm", magnitude_std=0.5),
    "policies": lambda x: x.trivial_augment().auto_augment(),
    "erasing": lambda x: x.random_erasing(0.8, value="random"),
    "floats": lambda x: x.normalize(MEAN, STD, "CHW", "float16").random_erasing(value="random"),
}


def results(expression, clips=CLIPS):
    return list(hr.Dataset.from_tensor_slices(clips).map(expression).with_options(seed=3))


@pytest.mark.parametrize("name", RECIPES)
def test_all_frames_share_one_draw(name):
    recipe = RECIPES[name](hr.col())
    by_frame = [results(recipe, CLIPS[:, t]) for t in range(4)]
    for clip, frames in zip(results(recipe), zip(*by_frame), strict=True):
        np.testing.assert_array_equal(clip, np.stack(frames))


def test_the_layout_is_that_of_each_frame():
    def batches(layout):
        return hr.Dataset.from_tensor_slices(CLIPS).map(hr.col().normalize(MEAN, STD, layout))

    want = (CLIPS / 255 - MEAN) / STD
    assert batches("CHW").element_spec.shape == (4, 3, 20, 28)
    np.testing.assert_allclose(next(iter(batches("HWC").batch(12))), want, atol=1e-5)
    planar = next(iter(batches("CHW").batch(12)))
    np.testing.assert_allclose(planar, want.transpose(0, 1, 4, 2, 3), atol=1e-5)


def test_clips_may_differ_in_length_size_and_depth():
    clips = [CLIPS[0, :1], CLIPS[1, :, :9], CLIPS[2, :3, :, :11]]
    for scale in np.uint8(1), np.uint16(257):
        rows = hr.Dataset.from_sequence([clip * scale for clip in clips])
        for got, clip in zip(rows.map(hr.col().random_flip(1.0)), clips, strict=True):
            np.testing.assert_array_equal(got, clip[:, :, ::-1] * scale)


def test_a_clip_of_masks_follows_its_pictures():
    def moved(x):
        return x.random_resized_crop(16, interpolation="nearest", seed=1).random_flip(seed=2)

    mask = hr.col("mask").as_mask().random_resized_crop(16, seed=1).random_flip(seed=2)
    for clip, masks in results(
        (moved(hr.col("clip")), mask), {"clip": CLIPS, "mask": CLIPS[..., :1]}
    ):
        np.testing.assert_array_equal(masks, clip[..., :1])


def test_boxes_follow_a_clip():
    boxes = np.tile(np.float32([2, 3, 10, 12]), (12, 1, 1))
    both = hr.annotated(hr.col("clip").random_flip(1.0).resize((40, 56)), boxes=hr.col("boxes"))
    for row in results(both, {"clip": CLIPS, "boxes": boxes}):
        assert row["image"].shape == (4, 40, 56, 3)
        assert row["boxes"].tolist() == [[36, 6, 52, 24]]


@pytest.mark.parametrize("shape", [(8, 3, 32, 32), (3, 8, 32, 32), (3, 16, 32, 32)])
def test_a_clip_whose_channels_come_early_is_refused(shape):
    clips = np.zeros((1, *shape), np.uint8)
    for rows in hr.Dataset.from_tensor_slices(clips), hr.Dataset.from_sequence(list(clips)):
        with pytest.raises(hr.PlanError, match="take a clip of T x H x W x C"):
            list(rows.map(hr.col().center_crop(8)).ignore_errors())


def test_a_clip_with_no_frames_fails_alone():
    rows = hr.Dataset.from_sequence([CLIPS[0], CLIPS[0, :0], CLIPS[1]]).map(hr.col().resize(8))
    with pytest.raises(hr.DataError, match="not that of a clip"):
        list(rows)
    assert len(list(rows.ignore_errors())) == 2
