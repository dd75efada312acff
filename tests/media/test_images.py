"""The steps after decoding, compared with Pillow."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from support.pictures import (
    DECODE,
    apply,
    apply_all,
    coordinates,
    difference,
    encode,
    photo,
    pillow,
)

import headrace as hr

FILTERS = {"bilinear": Image.BILINEAR, "bicubic": Image.BICUBIC, "nearest": Image.NEAREST}
TOLERANCE = {"bilinear": 1, "bicubic": 2, "nearest": 0}
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def box_of(crop):
    """Where a crop of `coordinates` came from, as Pillow's box."""
    (top, left, _), (bottom, right, _) = crop[0, 0].tolist(), crop[-1, -1].tolist()
    return left, top, right + 1, bottom + 1


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize("size", [(224, 224), (97, 131), (97, 40), (300, 131), (7, 5), (1, 1)])
@pytest.mark.parametrize("channels", [slice(3), slice(1), 0], ids=["rgb", "grey", "flat"])
def test_resize_agrees_with_pillow(interpolation, size, channels):
    image = np.random.default_rng(1).integers(0, 256, (97, 131, 3), "u1")[..., channels]
    got = apply(hr.col().resize(size, interpolation), image)
    error = difference(
        got, Image.fromarray(image.squeeze()).resize(size[::-1], FILTERS[interpolation])
    )
    assert got.ndim == image.ndim
    assert error.max() <= TOLERANCE[interpolation]
    assert error.mean() < 0.05


def test_resize_to_one_number_scales_the_shorter_side_and_rounds_down():
    got = apply_all(hr.col().resize(32), [photo(50, 78), photo(78, 50), photo(9, 9)])
    assert [image.shape for image in got] == [(32, 49, 3), (49, 32, 3), (32, 32, 3)]


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_fine_checkerboard_is_antialiased(kind):
    board = (np.indices((256, 256)).sum(0) % 2 * 255).astype("u1")
    data = encode(board, kind, quality=95)
    want = pillow(data).resize((64, 64), Image.BILINEAR)
    assert difference(apply(DECODE().resize(64), data), want).mean() < 1


@pytest.mark.parametrize("size", [600, 450, 301, 200, 100, 40])
def test_a_jpeg_scaled_in_the_dct_stays_close_to_pillow(size):
    data = encode(photo(1203, 1605), "JPEG", quality=90)
    got = apply(DECODE().resize(size), data)
    assert difference(got, pillow(data).resize(got.shape[1::-1], Image.BILINEAR)).mean() < 1.5


def test_decoding_in_a_map_of_its_own_never_scales_in_the_dct():
    data = encode(photo(400, 400), "JPEG")
    (got,) = hr.Dataset.from_generator(lambda: [data]).map(DECODE()).map(hr.col().resize(100))
    assert difference(got, pillow(data).resize((100, 100), Image.BILINEAR)).max() <= 1


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2000, 3)])
def test_extreme_shapes_are_cropped_and_resized_like_any_other(kind, shape):
    data = encode(photo(*shape), kind)
    want = pillow(data).resize((24, 24), Image.BILINEAR)
    assert difference(apply(DECODE().resize((24, 24)), data), want).max() <= 1

    height, width = (16 * side // min(shape) for side in shape)
    top, left = round((height - 8) / 2), round((width - 8) / 2)
    want = pillow(data).resize((width, height), Image.BILINEAR).crop((left, top, left + 8, top + 8))
    assert difference(apply(DECODE().resize(16).center_crop(8), data), want).max() <= 1

    assert apply(DECODE().random_resized_crop(24), data).shape == (24, 24, 3)
    assert apply(DECODE().random_crop(24, pad_if_needed=True), data).shape == (24, 24, 3)


def test_center_crop_rounds_halves_to_even_and_pads_with_black():
    assert box_of(apply(hr.col().center_crop(4), coordinates(9, 11))) == (4, 2, 8, 6)
    image = photo(5, 9)
    want = np.pad(image[:, 2:6], ((1, 2), (0, 0), (0, 0)))
    np.testing.assert_array_equal(apply(hr.col().center_crop((8, 4)), image), want)


@pytest.mark.parametrize(
    ("options", "border"),
    [
        ({}, 0),
        ({"padding": 1}, 1),
        ({"padding": (2, 1)}, (2, 1)),
        ({"padding": (1, 0, 2, 1)}, (1, 0, 2, 1)),
        ({"size": (8, 5), "pad_if_needed": True}, (0, 2)),
    ],
)
def test_random_crop_reaches_every_place_in_the_padded_image(options, border):
    image, options = photo(6, 7), {"size": (4, 5), "fill": (9, 8, 7), **options}
    padded = np.asarray(ImageOps.expand(Image.fromarray(image), border, options["fill"]))
    places = np.lib.stride_tricks.sliding_window_view(padded, (*options["size"], 3))
    want = {place.tobytes() for row in places for place in row}
    got = apply_all(DECODE().random_crop(**options), [encode(image)] * 600)
    assert {crop.tobytes() for crop in got} == want


def test_random_crop_of_a_small_image_names_the_cure():
    with pytest.raises(hr.DataError, match="5 high and 9 wide.*pad_if_needed"):
        apply(DECODE().random_crop(8), encode(photo(5, 9)))


@pytest.mark.parametrize("interpolation", FILTERS)
def test_random_resized_crop_is_a_crop_and_then_a_resize(interpolation):
    data = encode(photo(150, 200), "JPEG")
    steps = (
        hr.col(0)
        .decode_image()
        .random_resized_crop((96, 112), interpolation=interpolation, seed=3),
        hr.col(1).random_resized_crop(256, interpolation="nearest", seed=3),
    )
    for got, where in apply_all(steps, [(data, coordinates(150, 200))] * 20):
        want = pillow(data).crop(box_of(where)).resize((112, 96), FILTERS[interpolation])
        assert difference(got, want).max() <= TOLERANCE[interpolation]


@pytest.mark.parametrize("p", [0, 0.2, 0.5, 1])
def test_random_flip_mirrors_with_its_probability(p):
    image = photo(3, 19)
    got = apply_all(hr.col().random_flip(p), [image] * 1000)
    flipped = sum(np.array_equal(one, image[:, ::-1]) for one in got)
    assert flipped + sum(np.array_equal(one, image) for one in got) == 1000
    assert abs(flipped - 1000 * p) <= 4 * (1000 * p * (1 - p)) ** 0.5


def test_a_mask_stays_aligned_with_its_image_and_keeps_its_labels():
    y, x = np.mgrid[:120, :160]
    labels = (15 * ((x // 37 + y // 29) % 2)).astype("u1")
    mask = Image.fromarray(labels)
    mask.putpalette(bytes(range(255, -1, -1)) * 3)
    pair = encode(labels * 17, "JPEG", quality=95), encode(mask)
    steps = tuple(
        hr.col(i).decode_image(mode).random_resized_crop(64, seed=1).random_flip(seed=1)
        for i, mode in enumerate(["RGB", "index"])
    )
    results = apply_all(steps, [pair] * 30)
    assert len({image.tobytes() for image, _ in results}) == 30
    for image, got in results:
        assert set(np.unique(got)) == {0, 15}
        assert np.mean((image[..., 0] > 127) == (got == 15)) > 0.98


@pytest.mark.parametrize("factor", [0, 0.6, 1.37, 3])
@pytest.mark.parametrize(
    ("name", "enhancer"),
    [
        ("brightness", ImageEnhance.Brightness),
        ("contrast", ImageEnhance.Contrast),
        ("saturation", ImageEnhance.Color),
    ],
)
@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA"])
def test_color_jitter_agrees_with_pillow(mode, name, enhancer, factor):
    data = encode(np.dstack([photo(40, 50), photo(40, 50)[::-1, :, 0]]))
    got = apply(DECODE(mode).color_jitter(**{name: (factor, factor)}), data)
    assert difference(got, enhancer(pillow(data, mode)).enhance(factor)).max() <= 1


def test_a_third_of_a_turn_of_hue_rotates_the_channels():
    image = photo(40, 50)
    got = apply(hr.col().color_jitter(hue=(1 / 3, 1 / 3)), image)
    assert difference(got, np.roll(image, 1, axis=2)).max() == 0


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
def test_normalize_follows_its_formula(layout):
    image = photo(21, 37)
    want = (image / 255 - MEAN) / STD
    got = apply(hr.col().normalize(MEAN, STD, layout), image)
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, want if layout == "HWC" else want.transpose(2, 0, 1), atol=1e-6)
    half = apply(hr.col().normalize(MEAN, STD, layout, "float16"), image)
    assert half.dtype == np.float16
    np.testing.assert_array_equal(half, got.astype("float16"))


def test_a_chain_equals_its_steps_one_at_a_time():
    files = [encode(photo(90 + i, 120 - i), "JPEG") for i in range(8)]
    stepwise = apply_all(DECODE(), files)
    for step in (hr.col().resize(64), hr.col().center_crop(56), hr.col().random_flip(1)):
        stepwise = apply_all(step, stepwise)
    want = apply_all(hr.col().normalize(MEAN, STD, "CHW"), stepwise)
    chain = DECODE().resize(64).center_crop(56).random_flip(1).normalize(MEAN, STD, "CHW")
    np.testing.assert_array_equal(apply_all(chain, files), want)


def test_steps_give_the_same_values_before_and_after_batch():
    images = hr.Dataset.from_tensor_slices(np.stack([photo(32, 32, i) for i in range(10)]))
    chain = hr.col().random_crop(32, padding=4, seed=1).random_flip(seed=2).normalize(MEAN, STD)
    before, after = images.map(chain).batch(5), images.batch(5).map(chain)
    assert before.element_spec.shape[1:] == (32, 32, 3)
    np.testing.assert_array_equal(list(before), list(after))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: DECODE("CMYK"), "mode must be one of"),
        (lambda: DECODE().resize(0), "size must be"),
        (lambda: DECODE().resize(8, "lanczos"), "interpolation must be one of"),
        (lambda: DECODE("L").normalize(MEAN, STD), "mean has 3 values.*1 channel"),
        (lambda: DECODE().normalize(MEAN, STD).random_flip(), "before normalize"),
        (lambda: hr.col().resize(8), "decode_image"),
    ],
)
def test_a_wrong_chain_is_a_plan_error(build, message):
    files = hr.Dataset.from_tensor_slices(np.array([encode(photo(8, 8))], object))
    with pytest.raises(hr.PlanError, match=message):
        list(files.map(build()))
