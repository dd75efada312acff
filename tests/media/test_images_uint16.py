"""Images of 16 bits: decoding them whole, and the steps that take them."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from support.pictures import DECODE, apply, apply_all, encode, photo

import headrace as hr

COLOURS = photo(45, 67).astype("u2") * 251 + photo(45, 67)[::-1] % 251
DEPTH = COLOURS[..., 0]
GREY = DECODE("L", dtype="uint16")


def tiff(array, **options):
    out = io.BytesIO()
    tifffile.imwrite(out, array, **options)
    return out.getvalue()


def pnm(array, largest=65535):
    header = f"P{5 if array.ndim == 2 else 6} {array.shape[1]} {array.shape[0]} {largest}\n"
    return header.encode() + array.astype(">u2").tobytes()


TIFF_OPTIONS = [
    {},
    {"byteorder": ">", "bigtiff": True, "compression": "zlib", "predictor": True},
    {"tile": (16, 32), "compression": "zlib", "predictor": True},
]


def test_grey_files_are_whole_and_by_default_keep_their_high_byte():
    files = [encode(DEPTH), pnm(DEPTH), *(tiff(DEPTH, **options) for options in TIFF_OPTIONS)]
    ways = GREY, DECODE("index", dtype="uint16"), DECODE("RGBA", dtype="uint16"), DECODE("L")
    for grey, index, rgba, narrow in apply_all(ways, files):
        assert grey.dtype == index.dtype == np.uint16
        np.testing.assert_array_equal(grey, DEPTH[..., None])
        np.testing.assert_array_equal(index, DEPTH)
        np.testing.assert_array_equal(rgba, np.dstack([DEPTH] * 3 + [np.full_like(DEPTH, 65535)]))
        np.testing.assert_array_equal(narrow, DEPTH[..., None] >> 8)


def test_colour_files_are_whole():
    planar = tiff(COLOURS.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    files = [pnm(COLOURS), planar, *(tiff(COLOURS, **options) for options in TIFF_OPTIONS)]
    for colours, grey in apply_all((DECODE(dtype="uint16"), GREY), files):
        np.testing.assert_array_equal(colours, COLOURS)
        np.testing.assert_allclose(grey[..., 0], COLOURS @ [0.299, 0.587, 0.114], atol=1.5)


def test_measurements_are_never_scaled_or_wrapped():
    files = [
        pnm(DEPTH >> 4, 4095),
        tiff((DEPTH >> 4).astype("i2")),
        tiff((DEPTH >> 4).astype("i4")),
    ]
    np.testing.assert_array_equal(apply_all(GREY, files), [DEPTH[..., None] >> 4] * 3)
    for value, dtype in ((-1000, "i2"), (70_000, "u4")):
        with pytest.raises(hr.DataError, match=f"the value {value}.*holds 0 to 65,535"):
            apply(GREY, tiff(np.full((2, 2), value, dtype)))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "TIFF"])
def test_in_an_8_bit_file_white_stays_white_and_labels_keep_their_numbers(kind):
    data = encode(photo(9, 8)[..., 0], kind)
    narrow, wide = apply((DECODE(), DECODE(dtype="uint16")), data)
    np.testing.assert_array_equal(wide, narrow.astype("u2") * 257)
    if kind != "JPEG":
        np.testing.assert_array_equal(apply(DECODE("index", dtype="uint16"), data), narrow[..., 0])


def test_exif_orientation_turns_whole_pixels():
    turned = tiff(COLOURS, extratags=[(0x0112, "H", 1, 6)])
    np.testing.assert_array_equal(apply(DECODE(dtype="uint16"), turned), np.rot90(COLOURS, -1))


def moved(image, fill):
    return (
        image.random_crop(50, padding=9, fill=fill, seed=1)
        .random_flip(seed=2)
        .random_resized_crop(31, interpolation="nearest", seed=3)
        .random_vertical_flip(seed=4)
        .pad(3, padding_mode="reflect")
        .random_rotation(30, fill=fill, seed=5)
        .center_crop(40)
        .random_shortest_size((30, 50), interpolation="nearest", seed=6)
        .resize_to_bucket([(24, 32)], "random", "nearest", seed=7)
    )


@pytest.mark.parametrize("array", [DEPTH[..., None], COLOURS], ids=["grey", "colour"])
def test_with_the_same_seeds_it_moves_as_a_picture_does(array):
    high, low = (moved(hr.col(i), fill) for i, fill in ((0, 0x12), (1, 0x34)))
    decoded = hr.col(3).decode_image("L" if array.shape[2] == 1 else "RGB", dtype="uint16")
    row = (array >> 8).astype("u1"), array.astype("u1"), array, tiff(array.squeeze())
    steps = high, low, moved(hr.col(2), 0x1234), moved(decoded, 0x1234)
    for high, low, of_tensor, of_file in apply_all(steps, [row] * 12):
        np.testing.assert_array_equal(of_tensor, high.astype("u2") << 8 | low)
        np.testing.assert_array_equal(of_file, of_tensor)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic"])
@pytest.mark.parametrize("size", [(7, 9), (45, 30), (30, 67), (100, 131)])
def test_resizing_agrees_with_pillows_on_floats(interpolation, size):
    got = apply(hr.col().resize(size, interpolation), COLOURS)
    for c in range(3):
        channel = Image.fromarray(COLOURS[..., c].astype("f4"))
        want = channel.resize(size[::-1], Image.Resampling[interpolation.upper()])
        np.testing.assert_allclose(got[..., c], np.clip(want, 0, 65535), atol=2)


def test_a_mask_is_never_blended():
    instances = np.random.default_rng(0).choice(np.array([0, 26_001, 33_017], "u2"), (20, 30))
    recipe = DECODE("index", dtype="uint16").resize(47).color_jitter(0.5).rand_augment()
    for got in apply_all(recipe, [encode(instances)] * 10):
        assert set(got.flat) == set(instances.flat)


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_normalize_divides_by_65535(layout, dtype):
    mean, std = (0.1, 0.2, 0.3), (0.5, 0.25, 2)
    got = apply(hr.col().random_flip(1).normalize(mean, std, layout, dtype), COLOURS)
    want = (COLOURS[:, ::-1] / 65535 - mean) / std
    want = want.transpose(2, 0, 1) if layout == "CHW" else want
    np.testing.assert_allclose(got, want, atol=1e-6 if dtype == "float32" else 2e-3)


def test_a_cast_gives_metres():
    got = apply(GREY.center_crop((45, 67)).cast("float32") / 1000, encode(DEPTH))
    np.testing.assert_allclose(got[..., 0], DEPTH / 1000, rtol=1e-6)


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        (GREY.color_jitter(0.4), "color_jitter.*needs uint8 pixels, and the image is uint16"),
        (GREY.rand_augment(), "rand_augment.*needs uint8 pixels"),
        (GREY.random_rotation(9, "bilinear"), 'only with interpolation="nearest"'),
        (DECODE().pad(1, fill=256), "fill must be from 0 to 255"),
        (DECODE(dtype="float32"), "dtype must be one of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_done_is_refused(recipe, message):
    with pytest.raises(hr.PlanError, match=message):
        apply(recipe, encode(DEPTH))
