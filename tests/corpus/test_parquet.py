import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from parquet_values import assert_same

import headrace as hr

CORPUS = os.environ.get("HEADRACE_CORPUS")
FILES = sorted(Path(CORPUS, "parquet").glob("*.parquet")) if CORPUS else []

pytestmark = pytest.mark.skipif(not CORPUS, reason="HEADRACE_CORPUS is not set")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_file_gives_the_values_that_pyarrow_gives(path):
    # In nanoseconds, pyarrow wraps Spark's years 9999 and 290000 round without a word.
    unit = "us" if "spark" in path.stem else None
    expected = pq.read_table(path, coerce_int96_timestamp_unit=unit)
    dataset = hr.read_parquet(path)
    assert len(dataset) == len(expected)
    assert_same(dataset, expected)
