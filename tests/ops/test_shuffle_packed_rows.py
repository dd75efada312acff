"""A whole shuffle of narrow columns copies them row by row, which changes no result."""

import numpy as np
import pyarrow as pa
import pytest

import headrace as hr

ROWS = 150_000


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), np.arange(ROWS)
    columns = {t: rng.integers(0, 100, ROWS).astype(t) for t in ("i1", "u2", "f4", "f8", "M8[s]")}
    columns |= {"row": rows, "flag": rows % 3 == 0, "often": pa.array(rows, mask=rows % 7 == 0)}
    columns |= {"late": pa.array(rows, pa.int32(), mask=rows == ROWS - 5)}
    return pa.table(columns)


def saved(table, path):
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, 40_000)
    return path


def read(dataset, **options):
    batches = dataset.shuffle(seed=1).batch(1000).with_options(seed=0, **options)
    return pa.RecordBatchReader.from_stream(batches).read_all()


@pytest.mark.parametrize("source", ["file", "table"])
def test_every_value_and_null_stays_in_its_row(table, source, tmp_path):
    def build():
        if source == "table":
            return hr.Dataset.from_arrow(table)
        return hr.read_arrow(saved(table, tmp_path / "a.arrow"))

    got = read(build(), threads=3)
    assert got.equals(read(build(), optimize=False))
    assert got.sort_by("row").cast(table.schema).equals(table)


def test_a_damaged_file_fails_in_its_place(table, tmp_path):
    saved(table, tmp_path / "a.arrow")
    cut = saved(table.slice(0, 10), tmp_path / "b.arrow")
    cut.write_bytes(cut.read_bytes()[:-20])
    source = hr.read_arrow(tmp_path, columns=table.column_names[:7]).shuffle()
    with pytest.raises(hr.DataError, match=r"b\.arrow"):
        list(source.batch(1000))
    rows = source.ignore_errors().batch(ROWS)
    assert np.array_equal(np.sort(next(iter(rows))["row"]), np.arange(ROWS))
