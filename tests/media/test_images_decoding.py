"""decode_image on ordinary, unusual and broken files, compared with Pillow."""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from support.pictures import DECODE, apply, apply_all, difference, encode, photo, pillow

import headrace as hr

MODES = ["RGB", "L", "RGBA"]
JPEG = encode(photo(120, 160), "JPEG", quality=90)
PNG = encode(photo(120, 160))
SCAN = JPEG.index(b"\xff\xda")


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2, "big") + body


def folder(root, files):
    (root / "class").mkdir()
    for name, data in files.items():
        (root / "class" / name).write_bytes(data)
    return hr.read_image_folder(root)


def jpeg_variants():
    image = Image.fromarray(photo(67, 93))
    cmyk = encode(Image.merge("CMYK", [*image.split(), ImageOps.flip(image.convert("L"))]), "JPEG")
    transform = cmyk.index(b"Adobe") + 11
    ycck = cmyk[:transform] + b"\x02" + cmyk[transform + 1 :]
    # An MCU of 4:1:1 has the same blocks as one of 4:2:0, so relabelling gives a valid file.
    even = encode(photo(64, 96), "JPEG", subsampling=2)
    luma = even.index(b"\xff\xc0") + 11
    options = [
        *({"subsampling": s, "quality": q} for s in (0, 1, 2) for q in (10, 100)),
        {"progressive": True},
        {"optimize": True},
        {"keep_rgb": True},
        {"restart_marker_blocks": 1},
        {"restart_marker_rows": 1},
    ]
    return [
        cmyk,
        ycck,
        even[:luma] + b"\x41" + even[luma + 1 :],
        encode(image.convert("L"), "JPEG"),
        *(encode(image, "JPEG", **one) for one in options),
    ]


@pytest.mark.parametrize("mode", MODES)
def test_every_kind_of_jpeg_agrees_with_pillow(mode):
    files = jpeg_variants()
    for got, data in zip(apply_all(DECODE(mode), files), files, strict=True):
        assert difference(got, pillow(data, mode)).max() == 0


def test_every_kind_of_jpeg_shares_a_batch():
    files = jpeg_variants()
    (batch,) = hr.Dataset.from_generator(lambda: files).map(DECODE().center_crop(20)).batch(99)
    for got, data in zip(batch, files, strict=True):
        image = np.asarray(pillow(data))
        top, left = (round((side - 20) / 2) for side in image.shape[:2])
        np.testing.assert_array_equal(got, image[top : top + 20, left : left + 20])


def test_gos_oddly_sampled_jpegs_agree_with_pillow():
    if not shutil.which("go"):
        pytest.skip("Go, whose test images these are, is not installed")
    root = Path(subprocess.check_output(["go", "env", "GOROOT"], text=True).strip())
    paths = [p for p in (root / "src/image/testdata").glob("*.jpeg") if "truncated" not in p.name]
    if not paths:
        pytest.skip("this Go installation has no test images")
    for path in paths:
        data = path.read_bytes()
        assert difference(apply(DECODE(), data), pillow(data)).max() == 0, path.name


def test_the_content_decides_the_format(tmp_path):
    (got,) = folder(tmp_path, {"x.JPEG": PNG}).map(hr.col("image").decode_image())
    np.testing.assert_array_equal(got, pillow(PNG))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(b"", "is empty", id="empty"),
        pytest.param(JPEG[:-20], f"truncated JPEG.*byte {len(JPEG) - 20:,}", id="jpeg-tail"),
        pytest.param(JPEG[:100], "truncated JPEG", id="jpeg-header"),
        pytest.param(JPEG[: SCAN + 500] + b"\xff\xd9", "corrupt JPEG", id="jpeg-short-scan"),
        pytest.param(PNG[:-20], "truncated PNG", id="png-tail"),
        pytest.param(PNG[:500] + bytes(9) + PNG[509:], "corrupt PNG.*checksum", id="png-damage"),
        *(
            pytest.param(encode(photo(40, 40), kind)[:-20], f"truncated {kind}", id=kind)
            for kind in ("GIF", "WebP", "BMP", "TIFF", "PPM")
        ),
        pytest.param(encode(photo(8, 8), "JPEG2000"), "is a JPEG 2000 image.*convert", id="jp2"),
        pytest.param(b"<!DOCTYPE html><title>404</title>", "HTML page", id="html"),
    ],
)
def test_a_bad_file_is_a_named_error_or_a_counted_skip(tmp_path, data, message):
    files = folder(tmp_path, {"a.jpg": JPEG, "bad.jpg": data, "c.jpg": JPEG})
    crops = files.map(hr.col("image").decode_image().center_crop(8))
    with pytest.raises(hr.DataError, match=f"bad.jpg.*{message}"):
        list(crops)
    tolerant = crops.ignore_errors()
    assert len(list(tolerant)) == 2
    assert tolerant.stats()["skipped"] == 1


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(JPEG[:SCAN] + b"stray\x00\xff\xff" + JPEG[SCAN:], id="before-scan"),
        pytest.param(JPEG[:-2] + b"stray" + JPEG[-2:], id="before-end"),
        pytest.param(JPEG + b"\xff\xd8 a trailer", id="after-end"),
        *(
            pytest.param(JPEG[:2] + segment(0xE1, body) + JPEG[2:], id=name)
            for name, body in {
                "exif-offset": b"Exif\0\0II*\0\xff\xff\xff\xff",
                "exif-count": b"Exif\0\0MM\0*\0\0\0\x08\xff\xff\x01",
                "xmp": b"http://ns.adobe.com/xap/1.0/\0<x:xmp\xff\xd9",
            }.items()
        ),
    ],
)
def test_harmless_damage_is_decoded_in_silence(data, capfd):
    np.testing.assert_array_equal(apply(DECODE(exif_orientation=True), data), pillow(JPEG))
    assert capfd.readouterr() == ("", "")


def test_max_pixels_is_the_limit():
    for data in (JPEG, PNG):
        assert apply(DECODE(max_pixels=120 * 160), data).shape == (120, 160, 3)
        with pytest.raises(hr.DataError, match="over the limit of 19,199 pixels.*max_pixels"):
            apply(DECODE(max_pixels=120 * 160 - 1), data)


def check_orientation(data):
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB")
    np.testing.assert_array_equal(apply(DECODE(), data), pillow(data))
    np.testing.assert_array_equal(apply(DECODE(exif_orientation=True), data), upright)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_only_on_request(kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    check_orientation(encode(photo(70, 131), kind, exif=exif))


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_a_palette_png_gives_indices_or_colours(bits):
    rng = np.random.default_rng(bits)
    labels = rng.integers(0, 2**bits, (19, 27), "u1")
    image = Image.fromarray(labels)
    image.putpalette(rng.bytes(3 * 2**bits))
    data = encode(image, bits=bits, transparency=b"\x00\x80")
    np.testing.assert_array_equal(apply(DECODE("index"), data), labels)
    for mode in MODES:
        assert difference(apply(DECODE(mode), data), pillow(data, "RGBA").convert(mode)).max() == 0


def test_one_bit_pngs_are_black_and_white_or_the_labels_0_and_1():
    bits = photo(19, 27)[..., 0] > 128
    np.testing.assert_array_equal(apply(DECODE(), encode(bits)), pillow(encode(bits)))
    np.testing.assert_array_equal(apply(DECODE("index"), encode(bits)), bits)


def test_sixteen_bit_grey_keeps_its_high_byte_but_labels_are_never_cut():
    levels = np.arange(0, 60_000, 100, "u2").reshape(20, 30)
    assert difference(apply(DECODE("L"), encode(levels)), levels >> 8).max() == 0
    np.testing.assert_array_equal(apply(DECODE("index"), encode(levels % 256)), levels % 256)
    with pytest.raises(hr.DataError, match="label 300"):
        apply(DECODE("index"), encode(levels))


def test_a_transparent_colour_becomes_alpha():
    image = photo(19, 27)
    data = encode(image, transparency=tuple(image[3, 4].tolist()))
    got = apply(DECODE("RGBA"), data)
    assert got[3, 4, 3] == 0
    np.testing.assert_array_equal(got, pillow(data, "RGBA"))


@pytest.mark.parametrize("data", [JPEG, PNG], ids=["jpeg", "png"])
def test_a_colour_image_has_no_indices(data):
    with pytest.raises(hr.DataError, match="palette or grey"):
        apply(DECODE("index"), data)
