"""Every type, encoding and codec, from the tools that people write Parquet with."""

import datetime
import decimal
import io
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.parquet_values import assert_same, plain, table_of

import headrace as hr

types = pa.types

SCALARS = [
    pa.bool_(),
    *(pa.int8(), pa.int16(), pa.int32(), pa.int64()),
    *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
    *(pa.float16(), pa.float32(), pa.float64()),
    *(pa.string(), pa.large_string(), pa.binary(), pa.binary(3), pa.binary(8)),
    *(pa.date32(), pa.time32("ms"), pa.time64("us"), pa.time64("ns"), pa.duration("s")),
    *(pa.timestamp("ms"), pa.timestamp("us", "Asia/Kolkata"), pa.timestamp("ns", "UTC")),
    *(pa.decimal128(5, 2), pa.decimal128(18, 0), pa.decimal128(38, 10), pa.decimal256(60, 3)),
]


def value(r, t, nulls):
    if r.random() < nulls:
        return None
    if types.is_struct(t):
        return {field.name: value(r, field.type, nulls * field.nullable) for field in t}
    if types.is_map(t):
        return [(str(key), value(r, t.item_type, nulls)) for key in range(r.randint(0, 3))]
    if types.is_nested(t):
        size = t.list_size if types.is_fixed_size_list(t) else r.choice([0, 1, 2, 9])
        return [value(r, t.value_type, nulls * t.value_field.nullable) for _ in range(size)]
    if types.is_boolean(t):
        return r.random() < 0.5
    if types.is_integer(t):
        limits = np.iinfo(str(t))
        return r.choice([limits.min, limits.max, 7, r.randint(limits.min, limits.max)])
    if types.is_floating(t):
        return np.dtype(f"f{t.byte_width}").type(r.choice([-0.0, np.inf, r.gauss(0, 9)]))
    if types.is_decimal(t):
        return decimal.Decimal(f"{r.randint(1 - 10**t.precision, 10**t.precision - 1)}e-{t.scale}")
    if types.is_temporal(t):
        return r.randint(0 if types.is_time(t) else -700_000, 700_000)
    if types.is_fixed_size_binary(t):
        return r.randbytes(t.byte_width)
    return r.choice(["", "é", "a shared start " * r.randint(1, 4) + str(r.randint(0, 99))])


def random_table(kinds, rows, nulls, seed=0):
    r = random.Random(seed)
    fields = [pa.field(f"{i} {t}", t, nulls is not None) for i, t in enumerate(kinds)]
    columns = [[value(r, t, nulls or 0) for _ in range(rows)] for t in kinds]
    return pa.table(columns, pa.schema(fields))


@pytest.fixture
def round_trip(tmp_path):
    def check(table, **options):
        path = tmp_path / "table.parquet"
        pq.write_table(table, path, **options)
        assert_same(hr.read_parquet(path), pq.read_table(path))
        return hr.read_parquet(path)

    return check


SMALL_PAGES = {"data_page_size": 200, "write_batch_size": 37, "row_group_size": 250}


@pytest.mark.parametrize("nulls", [None, 0, 0.3, 1])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("dictionary", [False, True])
def test_every_scalar_type(round_trip, nulls, version, dictionary):
    round_trip(
        random_table(SCALARS, 300, nulls),
        data_page_version=version,
        use_dictionary=dictionary,
        dictionary_pagesize_limit=600,  # Some columns outgrow it, and go on plain.
        store_decimal_as_integer=dictionary,
        **SMALL_PAGES,
    )


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4", "zstd"])
def test_every_codec(round_trip, codec, version):
    table = random_table([pa.string(), pa.list_(pa.int64()), pa.float32()], 400, 0.1)
    options = {"compression": codec, "data_page_version": version, "write_page_checksum": True}
    round_trip(table, **options, **SMALL_PAGES)


NUMBERS = [pa.int8(), pa.int32(), pa.uint32(), pa.int64(), pa.uint64(), pa.timestamp("us")]
FIXED = [pa.binary(5), pa.float16(), pa.decimal128(20, 2)]
ENCODINGS = {
    "DELTA_BINARY_PACKED": [*NUMBERS, pa.list_(pa.int32())],
    "DELTA_LENGTH_BYTE_ARRAY": [pa.string(), pa.binary()],
    "DELTA_BYTE_ARRAY": [pa.string(), *FIXED],
    "BYTE_STREAM_SPLIT": [*NUMBERS, *FIXED, pa.float32(), pa.float64()],
    "RLE": [pa.bool_()],
}


@pytest.mark.parametrize("nulls", [0, 0.2, 1])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding(round_trip, encoding, nulls):
    table = random_table(ENCODINGS[encoding], 700, nulls)
    round_trip(table, use_dictionary=False, column_encoding=encoding, row_group_size=699)


def test_indices_and_deltas_of_every_width(round_trip):
    r = np.random.default_rng(0)
    deltas = {str(b): r.integers(0, 2**b, 300, np.uint64).cumsum() for b in range(65)}
    round_trip(pa.table(deltas), use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")
    indices = {str(b): r.permutation(140_000) % 2**b for b in range(19)}
    round_trip(pa.table(indices), dictionary_pagesize_limit=1 << 24)


@pytest.mark.parametrize("repeats", [0, 0.01, 0.3])
def test_dictionaries_in_which_few_values_repeat(round_trip, repeats):
    r, n = np.random.default_rng(0), 140_000
    numbers = r.permutation(n)
    numbers = np.where(r.random(n) < repeats, numbers[r.integers(0, n, n)], numbers)
    columns = {"long": numbers << 20, "float": numbers.astype("f4"), "text": numbers.astype(str)}
    round_trip(pa.table(columns), dictionary_pagesize_limit=1 << 24)


def random_type(r, depth):
    if depth == 0:
        return r.choice(SCALARS)

    def field(name):
        return pa.field(name, random_type(r, r.randrange(depth)), r.random() < 0.7)

    return r.choice(
        [
            lambda: pa.list_(field("item")),
            lambda: pa.large_list(field("item")),
            lambda: pa.struct([field(name) for name in "abc"[: r.randint(1, 3)]]),
            lambda: pa.map_(pa.string(), random_type(r, depth - 1)),
        ]
    )()


@pytest.mark.parametrize("seed", range(12))
def test_lists_structs_and_maps_nested_at_random(round_trip, seed):
    r = random.Random(seed)
    table = random_table([random_type(r, 4) for _ in range(6)], 120, [None, 0.05, 0.3][seed % 3])
    options = {"data_page_version": f"{1 + seed % 2}.0", "use_compliant_nested_type": seed < 8}
    round_trip(table, **options, **SMALL_PAGES)


def test_the_types_that_arrow_stored_are_restored(tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)
    table = pa.table(
        {
            "embedding": pa.array([[1, 2], [3, 4], [5, 6], [7, 8]], pa.list_(pa.float32(), 2)),
            "pixels": pa.FixedShapeTensorArray.from_numpy_ndarray(pixels),
            "word": pa.array(["a", "b", "a", "a"]).dictionary_encode(),
            "wait": pa.array([1, 2, 3, 4], pa.duration("ms")),
            "box": pa.array([{"at": [1, 2]}] * 4, pa.struct({"at": pa.list_(pa.int16(), 2)})),
        }
    )
    pq.write_table(table, tmp_path / "a.parquet")
    (batch,) = hr.read_parquet(tmp_path).batch(4)
    np.testing.assert_array_equal(batch["pixels"], pixels, strict=True)
    np.testing.assert_array_equal(batch["embedding"], np.arange(1, 9).reshape(4, 2))
    np.testing.assert_array_equal(batch["box"]["at"], np.int16([[1, 2]] * 4), strict=True)
    np.testing.assert_array_equal(batch["wait"], np.arange(1, 5).astype("m8[ms]"), strict=True)
    assert batch["word"].tolist() == ["a", "b", "a", "a"]


def test_a_stored_schema_that_no_longer_fits_is_ignored(tmp_path):
    pq.write_table(pa.table({"x": pa.array([[1]], pa.list_(pa.int8(), 1))}), tmp_path / "old")
    table = pa.table({"x": ["now text"]})
    with pq.ParquetWriter(tmp_path / "new", table.schema, store_schema=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(pq.read_metadata(tmp_path / "old").metadata)
    assert list(hr.read_parquet(tmp_path / "new")) == [{"x": "now text"}]


def test_int96_times_beyond_nanoseconds_are_never_wrapped(tmp_path, round_trip):
    int96 = {"use_deprecated_int96_timestamps": True}
    round_trip(random_table([pa.timestamp("ns")], 50, 0.2), **int96)
    table, path = pa.table({"t": [datetime.datetime(9999, 12, 31)]}), tmp_path / "far.parquet"
    expected = [{"t": np.datetime64("9999-12-31", "us")}]
    pq.write_table(table, path, **int96)
    with pytest.raises(hr.DataError, match=r'column "t".*int96_unit="us"'):
        list(hr.read_parquet(path))
    assert list(hr.read_parquet(path, int96_unit="us")) == expected
    pq.write_table(table.replace_schema_metadata({"org.apache.spark.version": "4"}), path, **int96)
    assert list(hr.read_parquet(path)) == expected


def test_pandas(tmp_path):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame(
        {
            "id": pd.array([9007199254740993, None, 3], "Int64"),
            "kind": pd.Categorical(["a", None, "b"]),
            "when": pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"),
            "took": pd.to_timedelta([1, 2, None], unit="s"),
            "score": [0.5, np.nan, 2],
            "vector": [np.float32([1, 2]), np.float32([]), None],
        },
        index=["x", "y", "z"],
    )
    frame.to_parquet(tmp_path / "frame.parquet.gzip", compression="gzip")
    assert_same(hr.read_parquet(tmp_path), pq.read_table(tmp_path))


FOREIGN = [
    *SCALARS[:9],
    *(pa.float32(), pa.float64(), pa.string(), pa.binary(), pa.date32(), pa.time64("us")),
    *(pa.timestamp("ms"), pa.timestamp("us", "UTC"), pa.decimal128(9, 2), pa.decimal128(30, 4)),
    *(pa.list_(pa.list_(pa.int32())), pa.map_(pa.string(), pa.float64())),
    pa.struct({"a": pa.int64(), "b": pa.list_(pa.string())}),
]


def test_polars(tmp_path):
    pl = pytest.importorskip("polars")
    frame = pl.from_arrow(random_table([*FOREIGN, pa.duration("us")], 500, 0.2))
    frame = frame.with_columns(
        kind=pl.Series(["a", "b"] * 250, dtype=pl.Categorical),
        level=pl.Series(["low", None] * 250, dtype=pl.Enum(["low", "high"])),
        pair=pl.Series([[1.0, 2.0]] * 500, dtype=pl.Array(pl.Float32, 2)),
    )
    frame.write_parquet(tmp_path / "a.parquet", row_group_size=200, data_page_size=300)
    assert_same(hr.read_parquet(tmp_path), pq.read_table(tmp_path))
    assert hr.read_parquet(tmp_path).element_spec["pair"] == hr.TensorSpec((2,), "float32")


def test_null_rows_of_fixed_size_lists(tmp_path):
    pl = pytest.importorskip("polars")
    rows = [[1, 2], None, [None, 4]]
    pl.Series("x", rows, pl.Array(pl.Int8, 2)).to_frame().write_parquet(tmp_path / "a.parquet")
    assert plain(table_of(hr.read_parquet(tmp_path))["x"]) == rows


def test_duckdb(tmp_path):
    connection = pytest.importorskip("duckdb").connect()
    connection.register("source", random_table(FOREIGN, 500, 0.2))
    more = "uuid() AS id, INTERVAL 3 DAY AS span, 'b'::ENUM('a', 'b') AS e, '[1]'::JSON AS j"
    connection.sql(f"CREATE TABLE rows AS SELECT *, {more} FROM source")
    for version in ("V1", "V2"):
        path = tmp_path / version
        connection.sql(f"COPY rows TO '{path}' (FORMAT parquet, PARQUET_VERSION {version})")
        # pyarrow cannot read all the deltas that DuckDB writes in the second version.
        assert_same(hr.read_parquet(path), pq.read_table(tmp_path / "V1"))


def test_hugging_face_images_and_arrays(tmp_path):
    datasets, image = pytest.importorskip("datasets"), pytest.importorskip("PIL.Image")
    pixels = np.random.default_rng(0).integers(0, 256, (3, 5, 4, 3), np.uint8)

    def png(array):
        image.fromarray(array).save(out := io.BytesIO(), "PNG")
        return {"bytes": out.getvalue(), "path": None}

    features = datasets.Features(
        image=datasets.Image(),
        label=datasets.ClassLabel(names=["cat", "dog"]),
        grid=datasets.Array2D((5, 4), "uint8"),
        ids=datasets.Sequence(datasets.Value("int32")),
    )
    columns = {"image": [*map(png, pixels)], "label": [1, 0, 1], "grid": pixels[..., 0]}
    columns["ids"] = [[1, 2], [], [3]]
    datasets.Dataset.from_dict(columns, features).to_parquet(tmp_path / "train.parquet")
    rows = hr.read_parquet(tmp_path).with_columns(image=hr.col("image").decode_image())
    sizes = hr.read_parquet(tmp_path).map(hr.col("image").image_size())
    assert [size.tolist() for size in sizes] == [[5, 4]] * 3
    (batch,) = rows.batch(3)
    np.testing.assert_array_equal(batch["image"], pixels, strict=True)
    np.testing.assert_array_equal(batch["grid"], pixels[..., 0], strict=True)
    assert batch["label"].tolist() == [1, 0, 1]
    assert batch["ids"].to_dense().tolist() == [[1, 2], [0, 0], [3, 0]]
