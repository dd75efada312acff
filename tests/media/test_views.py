"""Several views of one file, and buckets of aspect ratios."""

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image
from support.pictures import apply, apply_all, difference, encode, photo

import headrace as hr
from headrace import col


def turned(image):
    exif = Image.Exif()
    exif[0x0112] = 7
    return encode(image, "JPEG", exif=exif)


PHOTO = photo(301, 403)
FILES = [
    encode(PHOTO, "JPEG"),
    encode(PHOTO, "JPEG", subsampling=0, progressive=True),
    turned(PHOTO),
    encode(PHOTO[:90]),
    encode(PHOTO[:90], "WEBP"),
]


def views(sources):
    """Views at every scale of the DCT, among them one that is all padding."""
    recipes = [
        lambda x: x.random_resized_crop(96).random_flip().color_jitter(0.4).gaussian_blur(3),
        lambda x: x.random_resized_crop(96).normalize(0.5, 0.2, "CHW"),
        *[lambda x, n=n: x.random_resized_crop(n) for n in (40, 40, 20, 20, 6, 6)],
        lambda x: x.random_crop(8, padding=400),
        lambda x: x.resize(64).center_crop(20).random_rotation(30),
        lambda x: x,
    ]
    return tuple(
        recipe(source.decode_image(exif_orientation=True))
        for recipe, source in zip(recipes, sources, strict=False)
    )


def test_views_of_one_column_have_the_bytes_of_views_that_decode_apart():
    rows = [(data,) * 11 for data in FILES] * 3
    shared = apply_all(views([col(0)] * 11), rows)
    np.testing.assert_equal(shared, apply_all(views(map(col, range(11))), rows))
    assert not np.array_equal(shared[0][2], shared[0][3])


def test_stacked_views_go_into_batches_and_a_bad_file_fails_alone():
    files = [FILES[0], FILES[0][:900], *FILES[1:]] * 3
    rows = hr.Dataset.from_arrow(pa.table(dict.fromkeys("abc", files)))

    def batches(a, b, c):
        a, b, c = (col(name).decode_image().random_resized_crop(160) for name in (a, b, c))
        crops = rows.map({"one": a, "two": hr.stack([b, c]), "again": a})
        return list(crops.ignore_errors().batch(4).with_options(seed=0))

    shared, apart = batches(*"aaa"), batches(*"abc")
    np.testing.assert_equal(shared, apart)
    assert sum(len(batch["one"]) for batch in shared) == 15


def test_views_that_decode_in_other_ways_share_nothing():
    grey, colour = apply((col().decode_image("L"), col().decode_image()), FILES[3])
    assert np.array_equal(colour, PHOTO[:90])
    assert difference(grey, Image.fromarray(colour).convert("L")).max() == 0


def test_small_views_of_a_picture_too_large_for_the_limit_still_run():
    large = encode(np.zeros((4000, 4000), np.uint8), "JPEG")
    crops = hr.stack([col().decode_image().random_crop(8)] * 12)
    rows = hr.Dataset.from_generator(lambda: [large]).map(crops)
    (out,) = rows.with_options(memory_limit="16MiB", seed=0)
    assert out.shape == (12, 8, 8, 3)


SIZES = [(32, 32), (24, 48), (48, 24), (16, 16)]


def test_the_header_gives_the_size_that_decoding_does():
    for upright in (False, True):
        both = (col().image_size(upright), col().decode_image(exif_orientation=upright))
        for size, image in apply_all(both, FILES):
            assert size.tolist() == list(image.shape[:2])
    with pytest.raises(hr.DataError):
        apply(col().image_size(), b"no picture")


@pytest.mark.parametrize(
    ("shape", "bucket", "covering"),
    [
        ((50, 60), 0, (32, 38)),
        ((30, 90), 1, (24, 72)),
        ((70, 40), 2, (48, 27)),
        ((15, 15), 3, None),
    ],
)
def test_a_picture_covers_its_nearest_bucket_and_is_cropped_to_it(shape, bucket, covering):
    picture = col().decode_image()
    chosen, got, want = apply(
        (
            col().image_size().aspect_bucket(SIZES),
            picture.resize_to_bucket(SIZES),
            picture.resize(covering or SIZES[bucket]).center_crop(SIZES[bucket]),
        ),
        encode(photo(*shape)),
    )
    assert chosen == bucket
    assert np.array_equal(got, want)


@pytest.mark.filterwarnings("ignore:.*equal numbers of steps")
def test_batches_hold_one_bucket_on_every_rank_and_after_a_restore():
    shapes = np.random.default_rng(0).integers(10, 60, (40, 2))
    files = pa.table({"id": range(40), "png": [encode(photo(*shape)) for shape in shapes]})
    image = col("png").decode_image().resize_to_bucket(SIZES, crop="random")
    seen = []
    for rank in range(2):
        batches = (
            hr.Dataset.from_arrow(files)
            .shuffle()
            .split_by_rank(rank, 2)
            .with_columns(bucket=col("png").image_size().aspect_bucket(SIZES))
            .bucket_by_sequence_length("bucket", [1, 2, 3], [3] * 4)
            .map({"id": col("id"), "bucket": col("bucket"), "image": image})
            .with_options(seed=0)
        )
        running = iter(batches)
        first, state, rest = [next(running), next(running)], running.state_dict(), list(running)
        restored = iter(batches)
        restored.load_state_dict(state)
        np.testing.assert_equal(list(restored), rest)
        for batch in first + rest:
            assert {SIZES[bucket] for bucket in batch["bucket"]} == {batch["image"].shape[1:3]}
            seen += batch["id"].tolist()
    assert sorted(seen) == list(range(40))
