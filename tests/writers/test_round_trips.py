"""What the writers store comes back equal, through our readers and through others."""

import datetime
import io
import json
import struct
import tarfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.arrow_tables import every_layout

import headrace as hr

D = hr.Dataset
FORMATS = pytest.mark.parametrize("kind", ["parquet", "webdataset"])


def written(dataset, kind, folder, **options):
    getattr(dataset, f"write_{kind}")(folder, **options)
    return getattr(hr, f"read_{kind}")(folder)


def assert_same(got, expected):
    """Arrow shows every type and every null, where Python's values do not."""
    got, expected = pa.table(got), pa.table(expected)
    got = got.select(expected.column_names)
    assert got.schema.equals(expected.schema, check_metadata=True)
    assert got.equals(expected)


def test_every_type_comes_back_from_parquet(tmp_path):
    dataset = D.from_arrow(every_layout().drop_columns("no items"))
    assert_same(written(dataset, "parquet", tmp_path, rows_per_file=25), dataset)
    assert pq.read_table(tmp_path).equals(pa.table(dataset))


def test_every_type_that_a_shard_takes_comes_back(tmp_path):
    refused = ["no items", "decimal", "wide", "matrix"]
    dataset = D.from_arrow(every_layout().drop_columns(refused))
    back = written(dataset, "webdataset", tmp_path, rows_per_file=25)
    assert_same(back, dataset)
    assert_same(back.select("struct", "date"), dataset.select("struct", "date"))
    shuffled = pa.table(back.shuffle()).sort_by("id")
    assert_same(shuffled, dataset)


@FORMATS
def test_arrays_of_every_dtype_and_shape(tmp_path, kind):
    rng = np.random.default_rng(0)
    dtypes = [
        "?",
        "i1",
        "u1",
        "i2",
        "u2",
        "i4",
        "u4",
        "i8",
        "u8",
        "f2",
        "f4",
        "f8",
        "M8[s]",
        "M8[ns]",
        "m8[us]",
    ]
    arrays = {
        f"{dtype} {len(shape)}": rng.integers(-(2**50), 2**50, (9, *shape))
        .astype("i2")
        .astype(dtype)
        for dtype in dtypes
        for shape in [(), (2, 3)]
    }
    dataset = D.from_tensor_slices(arrays).with_columns(Mask=hr.col("u1 2").as_mask())
    back = written(dataset, kind, tmp_path)
    assert_same(back, dataset)
    assert back.element_spec["Mask"] == dataset.element_spec["Mask"]


@FORMATS
def test_tuples_json_values_and_shapes_that_vary(tmp_path, kind):
    def rows():
        for i in range(5):
            yield (
                np.full((i, 2, i % 2 + 1), i, "float32"),
                [{"a": [i, "x"]}, {"b": None}],
                "\ufeff\0\0",
            )

    signature = (
        hr.TensorSpec((None, 2, None), "float32"),
        hr.TensorSpec((), "json"),
        hr.TensorSpec((), "string"),
    )
    dataset = D.from_generator(rows, output_signature=signature)
    back = written(dataset, kind, tmp_path)
    assert back.element_spec == signature
    for got, expected in zip(back, rows(), strict=True):
        np.testing.assert_array_equal(got[0], expected[0], strict=True)
        assert got[1:] == expected[1:]


def test_nested_tuples_and_plain_values_in_parquet(tmp_path):
    nested = D.zip((D.range(3), D.zip((D.range(3, 6), D.range(6, 9)))))
    assert list(written(nested, "parquet", tmp_path / "a")) == list(nested)
    assert list(written(D.range(2), "parquet", tmp_path / "b")) == [{"value": 0}, {"value": 1}]


@FORMATS
def test_a_row_of_nulls_keeps_its_place(tmp_path, kind):
    dataset = D.from_arrow(pa.table({"x": ["a", None, "c"], "y": pa.nulls(3, pa.binary())}))
    back = written(dataset, kind, tmp_path)
    assert_same(back, dataset)
    assert_same(back.select("y"), dataset.select("y"))


@pytest.mark.parametrize("compression", ["zstd", "snappy", None])
def test_other_readers_filter_our_parquet_rightly(tmp_path, compression):
    table = pa.table(
        {
            "n": pa.array([2**63 + i for i in range(4)], pa.uint64()),
            "s": ["a", "zz", None, "é"],
            "x": [0.5, float("nan"), -1, 3],
            "day": [datetime.date(1969, 12, i + 1) for i in range(4)],
        }
    )
    [path] = D.from_arrow(table).write_parquet(tmp_path, compression=compression)
    for column, value in [
        ("n", 2**63 + 2),
        ("s", "zz"),
        ("x", 3.0),
        ("day", table["day"][1].as_py()),
    ]:
        assert (
            len(pq.read_table(path, filters=[(column, "=", pa.scalar(value, table[column].type))]))
            == 1
        )
        query = f"select count(*) from read_parquet(?) where {column} = ?"
        assert duckdb.connect().execute(query, [path, value]).fetchall() == [(1,)]


@pytest.mark.parametrize("compression", ["zstd", None])
def test_parquet_of_many_pages_has_true_values_and_statistics(tmp_path, compression):
    rng, rows = np.random.default_rng(0), 140_001
    numbers, missing = rng.integers(-(2**31), 2**31, rows), rng.random(rows) < 0.1
    dtypes = ["?", "i1", "u1", "i2", "u2", "u4", "i8", "f4"]
    columns = {dtype: pa.array(numbers.astype(dtype), mask=missing) for dtype in dtypes}
    columns["gives out"] = pa.array(numbers.astype("u1"), mask=np.arange(rows) > 1000)
    columns["lists"] = pa.LargeListArray.from_arrays(
        np.r_[0, np.sort(rng.integers(0, rows, rows))], columns["i2"]
    )
    table = pa.table(columns)
    [path] = D.from_arrow(table).write_parquet(tmp_path, compression=compression)
    assert pq.read_table(path, page_checksum_verification=True).equals(table)
    assert pa.table(hr.read_parquet(path)).equals(table)
    assert duckdb.connect().read_parquet(path).to_arrow_table().cast(table.schema).equals(table)
    for i, dtype in enumerate(dtypes):
        statistics = pq.read_metadata(path).row_group(0).column(i).statistics
        assert statistics.null_count == missing.sum()
        if dtype[0] in "iu":
            present = numbers.astype(dtype)[~missing]
            assert (statistics.min, statistics.max) == (present.min(), present.max())


def test_a_shard_has_the_usual_members(tmp_path):
    sample = {"__key__": "é/" * 70 + "a", "jpg": b"\xff", "cls": 3, "Caption": "hi"}
    sample |= {"box": np.ones((1, 4), "float32"), "meta": {"score": 0.5}}
    [path] = D.from_sequence([sample]).write_webdataset(tmp_path)
    with tarfile.open(path) as archive:
        members = {
            m.name.removeprefix(sample["__key__"]): archive.extractfile(m).read() for m in archive
        }
    assert list(members) == [".jpg", ".cls", ".caption.txt", ".box.npy", ".meta.json"]
    assert list(members.values())[:3] == [b"\xff", b"3", b"hi"]
    np.testing.assert_array_equal(
        np.load(io.BytesIO(members[".box.npy"])), sample["box"], strict=True
    )
    assert json.loads(members[".meta.json"]) == sample["meta"]
    assert [row["__key__"] for row in hr.read_webdataset(path)] == [sample["__key__"]]


@pytest.mark.parametrize("key", ["../a", "/a", "./a", "a//b", "a.b", "", "__a__/b", "a\0", "first"])
def test_a_key_that_would_read_back_as_another_is_refused(tmp_path, key):
    dataset = D.from_sequence([{"__key__": "first", "cls": 0}, {"__key__": key, "cls": 1}])
    with pytest.raises(hr.DataError, match=r"1.*__key__.*another name"):
        dataset.write_webdataset(tmp_path)
    assert not list(tmp_path.glob("[!.]*"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"../x": 1}, "Rename"),
        ({"a": b"", "A": b""}, "both have the extension"),
        ({"__key__": 1}, "must be a string"),
        ({"m": {"t": np.datetime64(0, "s")}}, "write_parquet"),
    ],
)
def test_columns_that_a_shard_cannot_hold(tmp_path, row, message):
    with pytest.raises(hr.PlanError, match=message):
        D.from_sequence([row]).write_webdataset(tmp_path)


def test_a_member_of_another_type_fails_its_sample(tmp_path):
    D.from_tensor_slices({"e": np.ones((1, 2)), "n": [[1]], "f": [0.5]}).write_webdataset(
        tmp_path / "a"
    )
    D.from_tensor_slices({"e": np.ones((1, 3)), "f": [True]}).write_webdataset(tmp_path / "b")
    for column in "ef":
        with pytest.raises(hr.DataError, match=r"b/part-000000.tar.*first shard declares"):
            list(hr.read_webdataset(tmp_path, [column]))


def test_documents_come_back_as_documents_and_as_sequences(tmp_path):
    documents = [[1, 2, 65535], [], [4], [5, 6]]
    dataset = D.from_arrow(pa.table({"text": list("abcd"), "input_ids": documents}))
    [path] = dataset.batch(3).write_tokens(tmp_path, dtype="uint16")
    assert [row["tokens"].tolist() for row in hr.read_megatron(tmp_path)] == documents
    sequences = hr.read_tokens(tmp_path, 3, "uint16")
    assert [row["tokens"].tolist() for row in sequences] == [[1, 2, 65535], [4, 5, 6]]
    assert Path(path).with_suffix(".idx").read_bytes() == struct.pack(
        "<9sQBQQ4i4q5q", b"MMIDIDX", 1, 8, 4, 5, *[3, 0, 1, 2], *[0, 6, 6, 8], *range(5)
    )


@pytest.mark.parametrize(
    ("document", "options", "error", "message"),
    [
        ([70_000], {"dtype": "uint16"}, hr.DataError, r"1.*70000.*wider"),
        ([-1], {"dtype": "uint16"}, hr.DataError, "wider"),
        (None, {}, hr.DataError, r"1.*null"),
        ([None], {}, hr.DataError, r"1.*null"),
        ([0.5], {}, hr.PlanError, "integers"),
        ([1], {"column": "y"}, hr.PlanError, 'no column "y"'),
        ([1], {"dtype": "float32"}, hr.PlanError, "integer"),
    ],
)
def test_what_is_no_document(tmp_path, document, options, error, message):
    with pytest.raises(error, match=message):
        D.from_arrow(pa.table({"x": [[1], document]})).write_tokens(tmp_path, **options)
