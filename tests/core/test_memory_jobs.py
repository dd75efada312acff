"""A job that turns out far larger than its input, or than those before it, keeps to the limit."""

import io
import os
import sys

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from PIL import Image
from support.peak_memory import LIMIT, MIB, peak_above_idle

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

COLOUR = [200, 100, 50]


def encoded(size, kind, **options):
    out = io.BytesIO()
    Image.new("RGB", size, tuple(COLOUR)).save(out, kind, **options)
    return out.getvalue()


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Image folders, in which links stand for copies."""
    root = tmp_path_factory.mktemp("pictures")
    large = (6000, 4000)
    padding = bytes(6 * MIB)  # A real photograph's file is as long, and is read ahead.
    baseline = encoded(large, "JPEG") + padding
    thumbnails = (encoded((32, 32), "JPEG"), 3000)
    folders = {
        "baseline": [(baseline, 12)],
        "progressive": [(encoded(large, "JPEG", progressive=True) + padding, 8)],
        "png": [(encoded(large, "PNG", compress_level=1), 8)],
        "thumbnails first": [thumbnails, (baseline, 20)],
        "long files last": [thumbnails, (thumbnails[0] + bytes(40 * MIB), 24)],
        "too large": [(encoded((10000, 10000), "JPEG"), 8)],
    }
    for name, runs in folders.items():
        folder = root / name / "class"
        folder.mkdir(parents=True)
        for run, (data, count) in enumerate(runs):
            (folder / f"{run}-0.jpg").write_bytes(data)
            for copy in range(1, count):
                os.link(folder / f"{run}-0.jpg", folder / f"{run}-{copy}.jpg")
    return root


@pytest.mark.parametrize(
    ("folder", "threads", "steps", "shapes"),
    [
        ("baseline", 8, "", {(4000, 6000, 3): 12}),
        ("baseline", 8, ".resize(3000).center_crop(8)", {(8, 8, 3): 12}),
        ("progressive", 8, "", {(4000, 6000, 3): 8}),
        ("png", 8, ".resize((8, 8))", {(8, 8, 3): 8}),
        ("thumbnails first", 2, "", {(32, 32, 3): 3000, (4000, 6000, 3): 20}),
        ("long files last", 8, "", {(32, 32, 3): 3024}),
    ],
)
def test_large_pictures_are_decoded_within_the_limit(pictures, folder, threads, steps, shapes):
    program = f"""
        import collections
        ds = hr.read_image_folder(root).map(col("image").decode_image(){steps})
        seen = collections.Counter()
        for picture in limited(ds, threads):
            assert np.abs(picture[-1, -1].astype(int) - colour).max() <= 2
            seen[picture.shape] += 1
            time.sleep(0.02 * (len(picture) > 32))
        assert seen == shapes, seen
    """
    root = str(pictures / folder)
    peak = peak_above_idle(program, root=root, threads=threads, shapes=shapes, colour=COLOUR)
    assert peak <= 1.25 * LIMIT


def test_a_picture_that_cannot_fit_is_refused_before_it_is_decoded(pictures):
    program = """
        ds = hr.read_image_folder(root).map(col("image").decode_image()).ignore_errors()
        message = refusal(limited(ds))
        assert "needs at least 286" in message and "memory_limit" in message, message
    """
    assert peak_above_idle(program, root=str(pictures / "too large")) <= 32 * MIB


ENLARGED = {
    "one_hot": """
        lengths = [1] * 3000 + [12_000] * 16
        ids = hr.Ragged(np.full(sum(lengths), 7), np.cumsum([0, *lengths]))
        ds = Dataset.from_tensor_slices(ids).map(col().one_hot(1000))
        assert [(len(x), x[-1].argmax()) for x in limited(ds)] == [(n, 7) for n in lengths]
    """,
    "pad_to": """
        ids = hr.Ragged(np.arange(16), np.arange(17))
        ds = Dataset.from_tensor_slices(ids).map(col().pad_to(8_000_000, 5))
        assert [(x[0], x[-1]) for x in limited(ds)] == [(i, 5) for i in range(16)]
    """,
    "resize": """
        small = np.arange(12, dtype=np.uint8).repeat(48).reshape(12, 4, 4, 3)
        ds = Dataset.from_tensor_slices(small).map(col().resize((5000, 5000)))
        assert [x[-1, -1, 0] for x in limited(ds)] == list(range(12))
    """,
    "a function's first results": """
        def load(number):
            made = np.full(6_000_000, number)
            time.sleep(0.05)
            return made
        assert [x[-1] for x in limited(Dataset.range(10).map(load, 16))] == list(range(10))
    """,
    "batches fetched whole": """
        rows = np.broadcast_to(np.arange(96)[:, None], (96, 1_000_000))
        ds = Dataset.from_tensor_slices(rows).batch(8)
        assert [x[-1, -1] for x in limited(ds)] == list(range(7, 96, 8))
    """,
    "a batch that cannot be copied together": """
        ds = Dataset.range(48).map(lambda number: np.full(1_000_000, number)).batch(24)
        assert refusal(limited(ds)).startswith("batch")
    """,
}


@pytest.mark.parametrize("name", ENLARGED)
def test_steps_that_enlarge_their_input_keep_to_the_limit(name):
    assert peak_above_idle(ENLARGED[name]) <= 1.25 * LIMIT


@pytest.mark.parametrize("reader", ["read_parquet", "read_arrow"])
def test_blocks_that_expand_a_thousandfold_keep_to_the_limit(reader, tmp_path):
    def write(name, megabytes, copies):
        batch = pa.record_batch({"data": [bytes(megabytes * 10**6 - 1) + b"\x07"]})
        table, path = pa.Table.from_batches([batch] * copies), str(tmp_path / name)
        if reader == "read_arrow":
            pyarrow.feather.write_feather(table, path, compression="zstd")
        else:
            options = {"use_dictionary": False, "write_statistics": False}
            pq.write_table(table, path, 1, compression="zstd", **options)
        return path

    program = """
        read = getattr(hr, reader)
        sizes = [(len(row["data"]), row["data"][-1]) for row in limited(read(large))]
        assert sizes == [(25_000_000, 7)] * 16, sizes
        assert "needs at least" in refusal(limited(read(too_large).ignore_errors()))
    """
    paths = {"large": write("large", 25, 16), "too_large": write("too large", 280, 1)}
    assert peak_above_idle(program, reader=reader, **paths) <= 1.25 * LIMIT
