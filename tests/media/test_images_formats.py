"""decode_image on WebP, GIF, BMP, TIFF and PNM files, and on JPEGs that lack their end."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from support.pictures import DECODE, apply, apply_all, difference, encode, photo, pillow

import headrace as hr

SAVED = sorted((Path(__file__).parents[2] / "core/media/image/codec/testdata").glob("*_*.*"))
COLOURS = Image.fromarray(photo(45, 67))
TRANSLUCENT = Image.fromarray(np.dstack([photo(45, 67), photo(45, 67)[::-1, :, 1] // 64 * 85]))
LABELS = np.random.default_rng(0).integers(0, 21, (19, 27), "u1")


def pillows_files():
    images = {mode: TRANSLUCENT.convert(mode) for mode in ("1", "L", "LA", "RGB", "RGBA", "CMYK")}
    images["P"] = COLOURS.quantize(200)
    lossless = ("raw", "tiff_lzw", "tiff_adobe_deflate", "packbits")
    ways = [
        ("WEBP", "L RGB RGBA", [{}, {"lossless": True}]),
        ("WEBP", "RGB RGBA", [{"save_all": True, "append_images": [COLOURS.rotate(9)]}]),
        ("GIF", "1 L P RGBA", [{"interlace": True}, {"interlace": False}]),
        ("GIF", "P", [{"transparency": 7}, {"save_all": True, "append_images": [COLOURS]}]),
        ("BMP", "1 L P RGB RGBA", [{}]),
        ("PPM", "1 L RGB", [{}]),
        ("TIFF", " ".join(images), [{"compression": c, "strip_size": 999} for c in lossless]),
        ("TIFF", "L RGB", [{"compression": "jpeg", "strip_size": 999}, {"big_tiff": True}]),
        ("TIFF", "1", [{"compression": "group3"}, {"compression": "group4"}]),
    ]
    return {
        f"{kind} {mode} {options}": encode(images[mode], kind, **options)
        for kind, modes, choices in ways
        for mode in modes.split()
        for options in choices
    }


def expected(data, mode):
    image = Image.open(io.BytesIO(data))
    if image.mode.startswith("I"):  # Pillow would clip these to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype("u1"))
    return image.convert(mode)


def test_files_as_programs_save_them_agree_with_pillow():
    files = pillows_files() | {path.name: path.read_bytes() for path in SAVED}
    modes = "RGB", "L", "RGBA"
    results = apply_all(tuple(DECODE(mode) for mode in modes), list(files.values()))
    for (name, data), images in zip(files.items(), results, strict=True):
        for mode, got in zip(modes, images, strict=True):
            assert difference(got, expected(data, mode)).max() == 0, (name, mode)


def test_everything_that_an_image_folder_lists_decodes(tmp_path):
    (tmp_path / "class").mkdir()
    for extension in ("jpg", "jpeg", "png", "ppm", "bmp", "pgm", "tif", "tiff", "webp"):
        COLOURS.save(tmp_path / "class" / f"picture.{extension}")
    rows = list(
        hr.read_image_folder(tmp_path).map((hr.col("image").decode_image(), hr.col("image")))
    )
    assert len(rows) == 9
    for got, data in rows:
        np.testing.assert_array_equal(got, pillow(data))


@pytest.mark.parametrize("options", [{"quality": 30}, {"quality": 95}, {"lossless": True}])
def test_a_webp_crop_has_the_bytes_of_the_whole_picture(options):
    data = encode(photo(130, 170), "WEBP", **options)
    for size in (1, (33, 50), (129, 169)):
        got = apply_all(DECODE().random_crop(size, seed=1), [data] * 20)
        want = apply_all(hr.col().random_crop(size, seed=1), [np.asarray(pillow(data))] * 20)
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("kind", ["GIF", "BMP", "TIFF", "PPM"])
def test_palette_and_grey_files_are_masks(kind):
    image = Image.fromarray(LABELS)
    if kind != "PPM":
        image.putpalette(np.random.default_rng(1).bytes(768))
    data = encode(image, kind, optimize=False)
    np.testing.assert_array_equal(apply(DECODE("index"), data), LABELS)
    assert set(apply(DECODE("index").resize(50), data).flat) == set(LABELS.flat)


@pytest.mark.parametrize("kind", ["BMP", "TIFF", "PPM", "WEBP"])
def test_a_colour_file_is_no_mask(kind):
    with pytest.raises(hr.DataError, match="needs a palette or grey image"):
        apply(DECODE("index"), encode(COLOURS, kind))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_webp_is_turned_on_request_and_a_tiff_always(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    webp = encode(COLOURS, "WEBP", exif=exif, lossless=True)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(webp)))
    files = [webp, encode(COLOURS, "TIFF", exif=exif)]
    (stored, turned), tiffs = apply_all((DECODE(), DECODE(exif_orientation=True)), files)
    np.testing.assert_array_equal(stored, COLOURS)
    for got in (turned, *tiffs):
        np.testing.assert_array_equal(got, upright)


def bmp(width, height, bits, compression, pixels):
    palette = bytes(level for i in range(16) for level in (i, i, i, 0))
    header = struct.pack("<IiiHHI12xII", 40, width, height, 1, bits, compression, 16, 0) + palette
    return b"BM" + struct.pack("<I4xI", 0, 14 + len(header)) + header + pixels


def test_bmps_that_run_downwards_or_in_runs_of_four_bits():
    downwards = bmp(3, -2, 8, 0, bytes([1, 2, 3, 0, 4, 5, 6, 0]))
    assert apply(DECODE("index"), downwards).tolist() == [[1, 2, 3], [4, 5, 6]]
    # A run, a literal and the row's end; then a jump of 2 to the right, and a run.
    runs = bmp(6, 2, 4, 2, bytes.fromhex("0312 00034560 0000 00020200 0478 0001"))
    assert apply(DECODE("index"), runs).tolist() == [[0, 0, 7, 8, 7, 8], [1, 2, 1, 4, 5, 6]]


@pytest.mark.parametrize(
    "data",
    [
        b"P5 2 1 255 \n#",
        b"P5\n# A comment\n2 1\n255\n\n#",
        b"P5\r\n2 1\r\n255\r\n\n#",
        b"P2\r\n2 1 # A comment\r\n255\r\n10\t35",
    ],
)
def test_a_pgm_may_be_spaced_in_any_way(data):
    assert apply(DECODE("index"), data).tolist() == [[10, 35]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (encode(COLOURS.convert("F"), "TIFF"), "TIFF of floating-point numbers.*map function"),
        (encode(COLOURS.convert("I"), "TIFF"), 'signed 32-bit integers.*dtype="uint16"'),
        (encode(COLOURS.convert("YCbCr"), "TIFF"), "YCbCr TIFF.*convert it"),
        (encode(COLOURS, "TIFF", compression="lzma"), "TIFF with LZMA compression.*convert it"),
        (bmp(1, 1, 0, 5, b"PNG"), "BMP of 0 bits a pixel with compression 5"),
        (bmp(2, 2, 8, 1, bytes.fromhex("0201 0001")), "corrupt BMP"),
        (b"P2 2 1 9 3 10", "corrupt PGM.*over the largest value"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_decoded_is_named(data, message):
    with pytest.raises(hr.DataError, match=message):
        apply(DECODE(), data)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("WEBP", {"lossless": True, "method": 0}), ("GIF", {}), ("TIFF", {"compression": "group4"})],
)
def test_a_small_file_of_many_pixels_is_within_the_limits(kind, options):
    data = encode(Image.new("1", (4000, 3000)), kind, **options)
    with pytest.raises(hr.DataError, match="3,000 high and 4,000 wide, over the limit"):
        apply(DECODE(max_pixels=11_999_999), data)
    thumbnails = hr.Dataset.from_generator(lambda: [data]).map(DECODE().resize(8))
    with pytest.raises(hr.MemoryLimitError):
        list(thumbnails.with_options(memory_limit=16 << 20))


JPEGS = {
    "baseline": {},
    "4:4:4": {"subsampling": 0, "optimize": True},
    "restarts": {"restart_marker_blocks": 2},
    "progressive": {"progressive": True},
}


@pytest.mark.parametrize("options", JPEGS.values(), ids=JPEGS)
def test_a_jpeg_needs_all_its_pixels_but_no_end_marker(options):
    data = encode(photo(40, 50), "JPEG", **options)
    whole = [data[:-1], data[:-2], data[:-2] + bytes(2), data[:-2] + bytes(500)]
    # Nothing, or the zeros of an unfinished download, follows the cut.
    cut = [data[:n] + bytes(k * (len(data) - n)) for n in range(2, len(data) - 4) for k in (0, 1)]
    cut.append(data[:-3])
    for recipe in (DECODE(), DECODE().center_crop(4), DECODE().resize(4)):
        np.testing.assert_array_equal(apply_all(recipe, whole), [apply(recipe, data)] * len(whole))
    crops = hr.Dataset.from_generator(lambda: cut).map(DECODE().center_crop(4))
    assert not list(crops.ignore_errors(max_errors=len(cut)))
    with pytest.raises(hr.DataError, match="truncated JPEG"):
        apply(DECODE().center_crop(4), data[:-3])
