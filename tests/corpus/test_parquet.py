from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.parquet_values import assert_same

import headrace as hr

from . import CORPUS, needs_corpus

FILES = sorted(Path(CORPUS, "parquet").glob("*.parquet"))

pytestmark = needs_corpus


def reference(path):
    if path.stem == "incorrect_map_schema":  # pyarrow refuses its optional keys.
        return pytest.importorskip("duckdb").read_parquet(str(path)).to_arrow_table()
    if path.stem == "int96_from_spark":
        # pyarrow wraps the year 9999 round in nanoseconds, and the year 290000 in any unit.
        times = pq.read_table(path, coerce_int96_timestamp_unit="us")["a"].cast("int64")
        counts = [*times.to_pylist()[:-1], 9089380393200000000]
        return pa.table({"a": pa.array(counts, pa.timestamp("us"))})
    return pq.read_table(path)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_file_gives_the_values_that_pyarrow_gives(path):
    dataset, expected = hr.read_parquet(path), reference(path)
    assert len(dataset) == len(expected)
    assert_same(dataset, expected)
