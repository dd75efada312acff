"""read_arrow, beside pyarrow and the other real writers."""

import datetime
import gzip
import os
import time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from support.arrow_tables import every_layout, save
from support.arrow_values import rows

import headrace as hr


def order(n, seed=1):
    return [int(i) for i in hr.Dataset.range(n).shuffle(seed=seed)]


def ids(dataset):
    return [int(row["id"]) for row in dataset]


def numbered(start, stop):
    return pa.table({"id": range(start, stop), "text": [str(i) for i in range(start, stop)]})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_every_layout_gives_pyarrows_values_in_any_order(tmp_path, stream, compression):
    table = every_layout()
    dataset = hr.read_arrow(save(tmp_path / "t.arrow", table, 17, stream, compression=compression))
    wanted = rows(table)
    assert len(dataset) == len(table)
    assert rows(dataset) == wanted
    assert rows(dataset.shuffle(seed=1)) == [wanted[i] for i in order(len(table))]
    assert rows(dataset.skip(41).take(1)) == wanted[41:42]


@pytest.mark.parametrize("stream", [False, True])
def test_a_file_that_is_gzipped_whole_is_read(tmp_path, stream):
    table, path = every_layout(), tmp_path / "t.arrow.gz"
    path.write_bytes(gzip.compress(save(path, table, 17, stream).read_bytes()))
    assert rows(hr.read_arrow(tmp_path)) == rows(table)


def test_the_formats_of_old_releases_are_read(tmp_path):
    table, old = every_layout(), pa.ipc.MetadataVersion.V4
    table = table.drop_columns("runs")
    path = save(tmp_path / "t.arrow", table, 9, True, use_legacy_format=True, metadata_version=old)
    assert rows(hr.read_arrow(path)) == rows(table)


@pytest.mark.parametrize("compression", [None, "zstd"])
@pytest.mark.parametrize("deltas", [False, True])
def test_each_batch_sees_its_own_dictionary(tmp_path, deltas, compression):
    words = [f"w{i}" for i in range(400)]
    known = [words[:3], words[:300], words, words[::-1]]
    table = pa.Table.from_batches(
        pa.record_batch({"w": pa.DictionaryArray.from_arrays([len(d) - 1, None, 0], d)})
        for d in known
    )
    path = tmp_path / "t.arrow"
    save(path, table, None, True, emit_dictionary_deltas=deltas, compression=compression)
    wanted = table["w"].to_pylist()
    assert [row["w"] for row in hr.read_arrow(path)] == wanted
    assert [r["w"] for r in hr.read_arrow(path).shuffle(seed=1)] == [wanted[i] for i in order(12)]


def test_a_long_array_of_runs_is_searched(tmp_path):
    wanted = np.arange(50_000) // 3
    table = pa.table({"x": pa.compute.run_end_encode(wanted)})
    dataset = hr.read_arrow(save(tmp_path / "t.arrow", table))
    (batch,) = dataset.shuffle(seed=1).take(40).batch(40)
    np.testing.assert_array_equal(batch["x"], wanted[order(50_000)[:40]])
    np.testing.assert_array_equal(next(iter(dataset.batch(50_000)))["x"], wanted)


def test_tensors_keep_their_shapes_and_the_order_of_their_axes(tmp_path):
    plain = np.arange(5 * 24, dtype=np.float32).reshape(5, 2, 3, 4)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(plain)
    turned = pa.fixed_shape_tensor(pa.float32(), (2, 3, 4), permutation=(2, 0, 1))
    table = pa.table({"plain": tensors, "turned": turned.wrap_array(tensors.storage)})
    (batch,) = hr.read_arrow(save(tmp_path / "t.arrow", table, 2)).batch(5)
    np.testing.assert_array_equal(batch["plain"], plain, strict=True)
    np.testing.assert_array_equal(batch["turned"], plain.transpose(0, 3, 1, 2), strict=True)


def test_what_a_dataset_exports_reads_back_the_same(tmp_path):
    images = [np.full((i + 1, 2, 3), i, np.uint8) for i in range(4)]
    table = pa.table(hr.Dataset.from_generator(lambda: ({"image": x} for x in images)))
    for row, image in zip(hr.read_arrow(save(tmp_path / "t.arrow", table)), images, strict=True):
        np.testing.assert_array_equal(row["image"], image, strict=True)


@pytest.mark.parametrize(
    "writer", ["pandas", "polars", "polars lz4", "polars sink", "polars stream"]
)
def test_frames_round_trip(tmp_path, writer):
    import pandas as pd
    import polars as pl

    path, n = tmp_path / "t.feather", 30_000
    data = {"id": np.arange(n) % 5000, "kind": ["cat", "a rather long dog"] * (n // 2)}
    frame = pl.DataFrame(data).with_columns(code=pl.col("kind").cast(pl.Categorical))
    {
        "pandas": lambda: pd.DataFrame(data | {"code": pd.Categorical(data["kind"])}).to_feather(
            path
        ),
        "polars": lambda: frame.write_ipc(path),
        "polars lz4": lambda: frame.write_ipc(path, compression="lz4"),
        "polars sink": lambda: frame.lazy().sink_ipc(path, compression="zstd"),
        "polars stream": lambda: frame.write_ipc_stream(path),
    }[writer]()
    (batch,) = hr.read_arrow(path).batch(n)
    np.testing.assert_array_equal(batch["id"], data["id"])
    assert batch["kind"].tolist() == batch["code"].tolist() == data["kind"]


def test_a_hugging_face_folder_gives_its_own_rows_and_no_others(tmp_path):
    import datasets

    grids = np.arange(20 * 6, dtype=np.float32).reshape(20, 2, 3)
    features = datasets.Features(
        id=datasets.Value("int64"),
        label=datasets.ClassLabel(names=["no", "yes"]),
        grid=datasets.Array2D((2, 3), "float32"),
        tokens=datasets.Sequence(datasets.Value("int32")),
    )
    data = {"id": range(20), "label": [0, 1] * 10, "grid": grids}
    train = datasets.Dataset.from_dict(data | {"tokens": [[i] * i for i in range(20)]}, features)
    splits = datasets.DatasetDict(train=train, test=train.select(range(3)))
    splits.save_to_disk(tmp_path, num_shards={"train": 3, "test": 1})
    datasets.load_from_disk(tmp_path / "train").shuffle(seed=0)  # It leaves a cache file.
    assert list(tmp_path.glob("train/cache-*.arrow"))

    (batch,) = hr.read_arrow(tmp_path / "train").batch(100)
    np.testing.assert_array_equal(batch["grid"], grids, strict=True)
    assert batch["label"].tolist() == data["label"]
    assert [row.tolist() for row in batch["tokens"]] == list(train["tokens"])
    assert ids(hr.read_arrow(tmp_path / "train/*").select("id")) == list(range(20))
    with pytest.raises(hr.PlanError, match="splits train, test"):
        hr.read_arrow(tmp_path)
    (tmp_path / "train/data-00001-of-00003.arrow").unlink()
    with pytest.raises(hr.PlanError, match="00001-of-00003.arrow, which is missing"):
        hr.read_arrow(tmp_path / "train")


def test_files_are_matched_by_name_and_widened(tmp_path):
    save(tmp_path / "a.arrow", pa.table({"id": pa.array([0, 1], pa.int8()), "x": pa.nulls(2)}))
    save(tmp_path / "b.arrow", pa.table({"x": [0.5, 1.5], "id": [2, 2**40]}))
    wanted = [{"id": i, "x": x} for i, x in [(0, None), (1, None), (2, 0.5), (2**40, 1.5)]]
    assert rows(hr.read_arrow(tmp_path).shuffle(seed=1)) == [wanted[i] for i in order(4)]
    save(tmp_path / "c.arrow", pa.table({"id": [3], "x": ["text"]}))
    with pytest.raises(hr.DataError, match=r'c\.arrow: its column "x" is string'):
        hr.read_arrow(tmp_path)
    assert ids(hr.read_arrow(tmp_path, columns="id")) == [0, 1, 2, 2**40, 3]
    with pytest.raises(hr.PlanError, match=r'no column "y".*"id", "x"'):
        hr.read_arrow(tmp_path, columns="y")


def test_more_files_than_stay_open_are_shuffled_and_all_are_closed(tmp_path):
    for i in range(300):
        save(tmp_path / f"{i:03}.arrow", numbered(3 * i, 3 * i + 3))
    dataset = hr.read_arrow(tmp_path)
    assert ids(dataset.shuffle(seed=1)) == order(900)
    woven = hr.read_arrow(tmp_path, shuffle_files=True, seed=0)
    assert (len(woven), sorted(ids(woven))) == (900, list(range(900)))

    def still_open():
        links = (os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd"))
        return [link for link in links if link.startswith(str(tmp_path))]

    deadline = time.monotonic() + 10
    while still_open() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not still_open()


@pytest.mark.parametrize(("stream", "compression"), [(False, None), (True, None), (True, "lz4")])
def test_a_file_cut_anywhere_is_an_error(tmp_path, stream, compression):
    path = tmp_path / "t.arrow"
    whole = save(path, numbered(0, 6), 3, stream, compression=compression).read_bytes()
    for size in range(0, len(whole), 4):
        path.write_bytes(whole[:size])
        with pytest.raises(hr.DataError, match=r"t\.arrow.*cut short"):
            list(hr.read_arrow(path))


def test_a_damaged_file_is_one_skip(tmp_path):
    cut = save(tmp_path / "a.arrow", numbered(0, 6), 3, True)
    cut.write_bytes(cut.read_bytes()[:-30])
    (tmp_path / "b.arrow").write_bytes(b"id,text\n1,2\n")
    save(tmp_path / "c.arrow", numbered(6, 8))
    dataset = hr.read_arrow(tmp_path).ignore_errors()
    assert ids(dataset) == [0, 1, 2, 6, 7]
    assert dataset.stats()["skipped"] == 2


def test_a_file_that_shrinks_while_it_is_read_is_an_error(tmp_path):
    path = save(tmp_path / "t.arrow", pa.table({"id": np.arange(500_000)}))
    batches = iter(hr.read_arrow(path).batch(1000).with_options(optimize=False))
    next(batches)
    os.truncate(path, 2_000_000)
    with pytest.raises(hr.DataError, match=r"t\.arrow, record 24\d{4}: .*cut short"):
        list(batches)


def test_a_bad_offset_fails_only_the_rows_that_use_it(tmp_path):
    path = save(tmp_path / "t.arrow", numbered(0, 8))
    offsets = np.arange(9, dtype=np.int32)
    bad = np.where(offsets == 4, 2**30, offsets).astype(np.int32)
    path.write_bytes(path.read_bytes().replace(offsets.tobytes(), bad.tobytes()))
    with pytest.raises(hr.DataError, match=r'record 3: in "text", the data is damaged'):
        list(hr.read_arrow(path))
    assert ids(hr.read_arrow(path).ignore_errors()) == [0, 1, 2, 5, 6, 7]
    assert ids(hr.read_arrow(path).select("id")) == list(range(8))


def test_limits_are_named_and_can_be_raised(tmp_path):
    table = pa.table({"x": [b"a" * 500, b"b" * 5000, b"c" * 500]})
    limited = hr.read_arrow(save(tmp_path / "a.arrow", table), max_record_bytes=1000)
    with pytest.raises(hr.DataError, match="record 1.*raise max_record_bytes"):
        list(limited)
    assert [row["x"][:1] for row in limited.ignore_errors()] == [b"a", b"c"]
    path = save(tmp_path / "b.arrow", table, compression="zstd")
    with pytest.raises(hr.DataError, match="compressed record batch.*raise max_record_bytes"):
        list(hr.read_arrow(path, max_record_bytes=1000))
    path = save(tmp_path / "c.arrow", pa.table({"x": [[[[1]]]]}))
    with pytest.raises(hr.DataError, match="raise max_depth"):
        hr.read_arrow(path, max_depth=3)
    assert rows(hr.read_arrow(path, max_depth=4)) == [{"x": [[[1]]]}]


def test_another_format_is_named(tmp_path):
    import pyarrow.parquet as pq

    pq.write_table(numbered(0, 2), tmp_path / "t.arrow")
    with pytest.raises(hr.DataError, match="Use read_parquet"):
        hr.read_arrow(tmp_path)


def test_dates_and_decimals_are_cast_and_zones_are_kept():
    days = [datetime.date(1969, 7, 20), datetime.date(2024, 2, 29)]
    table = pa.table(
        {
            "day": days,
            "at": pa.array([-1, 1500], pa.timestamp("ms", "Asia/Tokyo")),
            "price": [[Decimal("0.10"), None], [Decimal("-7.25")]],
        }
    )
    day, at = hr.col("day"), hr.col("at")
    cast = {
        "seconds": day.cast("datetime64[s]"),
        "later": day > np.datetime64("2000-01-01"),
        "day": at.cast("datetime64[D]"),
        "at": at.cast("datetime64[s]"),
        "price": hr.col("price").cast("float64"),
    }
    got = pa.table(hr.Dataset.from_arrow(table).map(cast))
    assert [time.date() for time in got["seconds"].to_pylist()] == days
    assert got["later"].to_pylist() == [False, True]
    assert got["day"].to_pylist() == [datetime.date(1969, 12, 31), datetime.date(1970, 1, 1)]
    assert got["at"].combine_chunks() == pa.array([-1, 1], pa.timestamp("s", "Asia/Tokyo"))
    assert got["price"].to_pylist() == [[0.1, None], [-7.25]]
