"""Folders, order, large row groups and damage."""

import gzip

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.parquet_values import assert_same, table_of
from support.resume import outcomes, resealed

import headrace as hr


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def rows(*arguments, **options):
    return table_of(hr.read_parquet(*arguments, **options)).to_pylist()


def numbers(dataset):
    return table_of(dataset)["n"].to_pylist()


def test_columns_are_matched_by_name_and_widened(tmp_path):
    write(
        tmp_path / "a.parquet",
        {"n": np.int32([1]), "x": np.float32([0.5]), "s": [{"p": 1, "q": 2}]},
    )
    write(tmp_path / "b.parquet", {"s": [{"q": 4, "p": 3}], "x": [0.1], "n": [2**53 + 1]})
    assert rows(tmp_path) == [
        {"n": 1, "x": 0.5, "s": {"p": 1, "q": 2}},
        {"n": 2**53 + 1, "x": 0.1, "s": {"p": 3, "q": 4}},
    ]


def test_a_value_that_widening_would_change_fails_alone(tmp_path):
    write(tmp_path / "a.parquet", {"n": [0.5]})
    write(tmp_path / "b.parquet", {"n": [1, 2, 2**53 + 1, 4]})
    with pytest.raises(
        hr.DataError, match=r'b.parquet, record 2: field \["n"\] .*9007199254740993'
    ):
        list(hr.read_parquet(tmp_path))
    assert numbers(hr.read_parquet(tmp_path).ignore_errors()) == [0.5, 1, 2, 4]


def test_a_file_of_only_nulls_takes_its_types_from_the_others(tmp_path):
    first, second = {"n": None, "ids": [], "s": {"a": None}}, {"n": 1, "ids": [2], "s": {"a": 0.5}}
    write(tmp_path / "a.parquet", pa.Table.from_pylist([first]))
    write(tmp_path / "b.parquet", pa.Table.from_pylist([second]))
    assert rows(tmp_path) == [first, second]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (
            {"n": [2], "x": ["text"]},
            r'column "x" is int64 in .*a.parquet, but string in .*b.parquet',
        ),
        ({"n": [2], "x": [[1]]}, r'column "x" is int64 in .*a.parquet, but list.* in .*b.parquet'),
    ],
)
def test_files_that_disagree_are_named(tmp_path, other, message):
    write(tmp_path / "a.parquet", {"n": [1], "x": [1]})
    write(tmp_path / "b.parquet", other)
    with pytest.raises(hr.DataError, match=message):
        hr.read_parquet(tmp_path)
    assert rows(tmp_path, ["n"]) == [{"n": 1}, {"n": 2}]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": ["m"]}, 'no column "m"; the columns are "n", "x"'),
        ({"columns": ["n", "n"]}, "named twice"),
        ({"columns": []}, "columns is empty"),
        ({"int96_unit": "years"}, "int96_unit"),
        ({"max_depth": 0}, "max_depth"),
        ({"max_record_bytes": 0}, "max_record_bytes"),
    ],
)
def test_wrong_arguments(tmp_path, arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        hr.read_parquet(write(tmp_path / "a.parquet", {"n": [1], "x": [1]}), **arguments)


def test_a_folder_as_spark_and_hive_leave_it(tmp_path):
    root = tmp_path / "lr=0.1" / "table"
    write(root / "label=3/id=007/part-0.snappy.parquet", {"n": [1, 2]})
    write(root / "label=3/id=007/part-1.snappy.parquet", {})
    write(root / "label=3/id=a%2Fb/000000_0", {"n": [3]})
    write(
        root / "label=__HIVE_DEFAULT_PARTITION__/id=1/empty.parquet", {"n": pa.array([], "string")}
    )
    write(root / "label=__HIVE_DEFAULT_PARTITION__/id=1/part-0.parquet", {"n": [4]})
    write(root / "_temporary/0/part-0.parquet", {"n": [-1]})
    for name in ["_SUCCESS", "_metadata", "._SUCCESS.crc", "README.md", "_committed_12"]:
        (root / name).write_text("not data")
    expected = [(1, 3, "007"), (2, 3, "007"), (3, 3, "a/b"), (4, None, "1")]
    assert rows(root) == [dict(zip(["n", "label", "id"], row, strict=True)) for row in expected]
    assert len(hr.read_parquet(root)) == 4
    assert rows(root, ["id"]) == [{"id": row[2]} for row in expected]
    assert rows(root / "*/*/part-0.snappy*")[0] == {"n": 1, "label": 3, "id": "007"}
    assert list(rows(root / "label=3")[0]) == ["n", "id"]


def test_partitions_from_real_writers(tmp_path):
    table = pa.table(
        {"n": [1, 2, 3], "city": ["São Paulo", "São Paulo", "a=b"], "year": [-1, 7, 7]}
    )
    pq.write_to_dataset(table, tmp_path / "pyarrow", ["city", "year"])
    frame = pytest.importorskip("polars").from_arrow(table)
    frame.write_parquet(tmp_path / "polars", partition_by=["city", "year"])
    relation = pytest.importorskip("duckdb").from_arrow(table)
    relation.write_parquet(str(tmp_path / "duckdb"), partition_by=["city", "year"])
    for folder in tmp_path.iterdir():
        assert rows(folder) == table.to_pylist(), folder.name


def test_only_empty_files_make_an_empty_dataset(tmp_path):
    dataset = hr.read_parquet(write(tmp_path / "a.parquet", {"n": np.int8([])}), shuffle_files=True)
    assert (len(dataset), list(dataset)) == (0, [])
    assert dataset.element_spec == {"n": hr.TensorSpec((), "int8")}


def test_shuffle_files_permutes_the_row_groups_of_all_files(tmp_path):
    for part in range(2):
        write(tmp_path / f"{part}.parquet", {"n": np.arange(40) + 40 * part}, row_group_size=4)
    dataset = hr.read_parquet(tmp_path, shuffle_files=True, cycle_length=1, seed=0)
    first, second = (np.reshape(numbers(dataset), (20, 4)) for _ in range(2))
    assert sorted(first.tolist()) == np.arange(80).reshape(20, 4).tolist()
    assert first.tolist() != second.tolist()
    assert set(first[:10, 0] // 40) == {0, 1}
    woven = numbers(hr.read_parquet(tmp_path, shuffle_files=True, seed=0))
    assert woven[:8] == first[:8, 0].tolist()
    assert numbers(hr.read_parquet(tmp_path, cycle_length=2))[:12:2] == list(range(6))


def test_a_row_keeps_its_draws_in_any_order_and_under_select(tmp_path):
    pixels = pa.FixedShapeTensorArray.from_numpy_ndarray(
        np.tile(np.uint8([[[0], [1]]]), (64, 1, 1, 1))
    )
    path = write(
        tmp_path / "a.parquet", {"n": range(64), "p": pixels, "x": range(64)}, row_group_size=8
    )

    def flips(dataset):
        flipped = dataset.map((hr.col("n"), hr.col("p").random_flip(seed=1)))
        return {int(n): int(p[0, 0, 0]) for n, p in flipped}

    expected = flips(hr.read_parquet(path))
    assert set(expected.values()) == {0, 1}
    assert flips(hr.read_parquet(path, shuffle_files=True).select("p", "n")) == expected


@pytest.fixture(scope="module")
def large():
    """About 40 MB, with lists of very uneven lengths and pages that never line up."""
    r, n = np.random.default_rng(0), 60_000
    lengths = np.where(np.arange(n) < n // 2, r.integers(0, 4, n), r.integers(0, 500, n))
    lengths[[7, n - 1]] = 300_000
    offsets = np.r_[0, lengths.cumsum()]
    tokens = pa.LargeListArray.from_arrays(offsets, r.integers(0, 5000, offsets[-1], np.int32))
    text = pa.array(np.char.mod("%d", r.integers(0, 99, n)), mask=r.random(n) < 0.1)
    return pa.table({"n": np.arange(n), "tokens": tokens, "text": text})


@pytest.mark.parametrize("options", [{}, {"data_page_version": "2.0", "write_page_index": True}])
def test_one_large_row_group_is_read_in_pieces_and_resumes_anywhere(tmp_path, large, options):
    path = write(tmp_path / "a.parquet", large, data_page_size=50_000, **options)
    for threads in (1, 7):
        assert_same(hr.read_parquet(path).with_options(threads=threads), large)
    dataset = hr.read_parquet(path).batch(7001)
    iterator = iter(dataset)
    states = [iterator.state_dict() for _ in iterator]
    expected = list(outcomes(iter(dataset)))
    for done, state in enumerate(states, 1):
        with iter(dataset) as resumed:
            resumed.load_state_dict(state)
            assert list(outcomes(resumed)) == expected[done:]


def test_memory_does_not_grow_with_the_row_group(tmp_path):
    n = 24_000_000
    path = write(tmp_path / "a.parquet", {"n": np.zeros(n, np.int64)}, row_group_size=n)
    dataset = hr.read_parquet(path).skip(n - 1).with_options(threads=2)
    assert numbers(dataset) == [0]
    assert pq.read_metadata(path).num_row_groups == 1
    assert dataset.stats()["peak_bytes"] < 8 * n / 4


def test_over_2_gib_of_bytes_in_one_shuffle_window(tmp_path):
    blobs = pa.array([bytes([i]) * (1 << 20) for i in range(3)], pa.large_binary())
    n = np.arange(2100)
    columns = {"n": n, "blob": pa.DictionaryArray.from_arrays(n % 3, blobs)}
    path = write(tmp_path / "a.parquet", columns, dictionary_pagesize_limit=1 << 24)
    dataset = hr.read_parquet(path).shuffle(len(n)).with_options(memory_limit="3GiB")
    expected, seen = blobs.to_pylist(), []
    for row in dataset:
        assert row["blob"] == expected[row["n"] % 3]
        seen.append(row["n"])
    assert sorted(seen) == n.tolist() != seen


def spoil(path, group, column, at=-1):
    """Flip a byte of a column chunk."""
    chunk = pq.read_metadata(path).row_group(group).column(column)
    data = bytearray(path.read_bytes())
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    data[start + at % chunk.total_compressed_size] ^= 0x55
    path.write_bytes(data)


def test_a_wrong_checksum_loses_its_rows_and_no_others(tmp_path):
    columns = {"n": range(30), "x": np.arange(30.0)}
    path = write(tmp_path / "a.parquet", columns, row_group_size=10, write_page_checksum=True)
    spoil(path, 1, 1)
    dataset = hr.read_parquet(path)
    with pytest.raises(
        hr.DataError, match=r'a.parquet, record 10: in column "x".*checksum.*10 to 19'
    ):
        list(dataset)
    skipping = dataset.ignore_errors()
    assert numbers(skipping) == [*range(10), *range(20, 30)]
    assert skipping.stats()["skipped"] == 1
    assert numbers(dataset.shuffle(1).select("n")) == list(range(30))


def test_a_restore_does_not_read_the_pages_before_it(tmp_path, large):
    path = write(tmp_path / "a.parquet", large, write_page_checksum=True, write_page_index=True)
    dataset = hr.read_parquet(path).batch(10_000)
    with iter(dataset) as iterator:
        state = [iterator.state_dict() for _ in iterator][4]
    for column in range(3):
        chunk = pq.read_metadata(path).row_group(0).column(column)
        spoil(path, 0, column, chunk.data_page_offset - chunk.dictionary_page_offset + 500)
    with iter(dataset) as iterator:
        # The state itself would notice the damage, so it takes the sample of the damaged file.
        iterator.load_state_dict(resealed(state, steps=iterator.state_dict()["steps"]))
        assert [batch["n"].tolist() for batch in iterator] == [list(range(50_000, 60_000))]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-9], "cut short"),
        (lambda data: b"", "cut short"),
        (lambda data: data[:4] + data[-40:], "damaged"),
        (lambda data: b"n,x\n1,2\n" * 9, "not a Parquet file"),
        (gzip.compress, "not a Parquet file"),
        (lambda data: b"PARE" + data[4:-4] + b"PARE", "encrypted"),
    ],
)
def test_an_unreadable_file_is_an_error_that_can_be_skipped(tmp_path, change, message):
    good = write(tmp_path / "b.parquet", {"n": [1, 2]})
    (tmp_path / "a.parquet").write_bytes(change(good.read_bytes()))
    with pytest.raises(hr.DataError, match=f"a.parquet: .*{message}"):
        hr.read_parquet(tmp_path / "a.parquet")
    with pytest.warns(hr.PipelineWarning, match="1 of 2 files"):
        dataset = hr.read_parquet(tmp_path)
    with pytest.raises(hr.DataError, match=f"a.parquet: .*{message}"):
        list(dataset)
    assert numbers(dataset.ignore_errors()) == [1, 2]


def test_text_that_is_not_utf8_fails_its_row(tmp_path):
    text = pa.array([b"a", b"\xc3", b"\xa9", b"b"]).view(pa.string())
    dataset = hr.read_parquet(write(tmp_path / "a.parquet", {"n": range(4), "text": text}))
    with pytest.raises(hr.DataError, match=r'record 1: field \["text"\] .*not UTF-8'):
        list(dataset)
    assert numbers(dataset.ignore_errors()) == [0, 3]


def test_limits_name_their_arguments(tmp_path):
    path = write(tmp_path / "a.parquet", {"blob": [bytes(1 << 20)], "deep": [[[[1]]]]})
    with pytest.raises(hr.DataError, match=r'column "blob".*max_record_bytes'):
        list(hr.read_parquet(path, max_record_bytes=1 << 16))
    with pytest.raises(hr.DataError, match="max_depth"):
        hr.read_parquet(path, max_depth=2)
    assert rows(path, ["deep"], max_depth=3, max_record_bytes=1 << 16) == [{"deep": [[[1]]]}]
