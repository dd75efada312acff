"""Dataset.from_arrow: tables are borrowed, and streams are read once."""

import gc
import pickle
import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pytest
from support.arrow_tables import every_layout
from support.arrow_values import rows

import headrace as hr

from_arrow = hr.Dataset.from_arrow
SCHEMA = pa.schema({"id": pa.int64()})


def reader(sizes=(3, 0, 4, 2), then=None):
    def batches():
        start = 0
        for size in sizes:
            yield pa.record_batch({"id": np.arange(start, start + size)})
            start += size
        if then:
            raise then

    return pa.RecordBatchReader.from_batches(SCHEMA, batches())


def ids(dataset):
    return [int(row["id"]) for row in dataset]


def test_every_layout_gives_pyarrows_values_from_any_offset():
    whole = every_layout()
    table = pa.concat_tables([whole.slice(3, 20), whole.slice(0, 0), whole.slice(37)])
    wanted, dataset = rows(table), from_arrow(table)
    order = hr.Dataset.range(len(table)).shuffle(seed=1)
    assert len(dataset) == len(table)
    assert rows(dataset) == rows(dataset) == wanted
    assert rows(dataset.shuffle(seed=1)) == [wanted[i] for i in order]
    assert rows(dataset.select("runs", "id")) == [{k: r[k] for k in ("runs", "id")} for r in wanted]
    assert rows(from_arrow(table.to_reader(7))) == wanted


@pytest.mark.parametrize("library", ["pandas", "polars", "duckdb", "datasets"])
def test_frames_have_a_length_and_many_epochs(library):
    module = __import__(library)
    data = {"id": [0, 1, 2], "text": ["a", None, "more than twelve bytes"], "x": [[1], [], [2, 3]]}
    frame = {
        "pandas": lambda: module.DataFrame(data),
        "polars": lambda: module.DataFrame(data),
        "duckdb": lambda: module.from_arrow(pa.table(data)),
        "datasets": lambda: module.Dataset.from_dict(data).with_format("arrow")[:],
    }[library]()
    dataset = from_arrow(frame)
    assert len(dataset) == 3
    assert rows(dataset) == rows(dataset) == pa.table(data).to_pylist()


def test_a_query_streams():
    import duckdb

    stream = duckdb.sql("select range as id, range / 2 as half from range(5000)").to_arrow_reader(
        999
    )
    (batch,) = from_arrow(stream).batch(5000)
    np.testing.assert_array_equal(batch["half"], np.arange(5000) / 2)


def test_a_lone_column_is_a_dict_of_one():
    assert rows(from_arrow(pa.chunked_array([[1], [2]]))) == [{"value": 1}, {"value": 2}]


def test_a_table_pickles_and_is_never_written_to():
    table = pa.table({"id": np.arange(10_000)})
    dataset = pickle.loads(pickle.dumps(from_arrow(table))).batch(10_000)
    next(iter(dataset))["id"][:] = 0
    np.testing.assert_array_equal(next(iter(dataset))["id"], np.arange(10_000))


@pytest.mark.parametrize("streamed", [False, True])
def test_the_buffers_live_as_long_as_the_iterator_and_no_longer(streamed):
    gc.collect()
    before = pa.total_allocated_bytes()
    table = pa.table({"id": pa.array(range(50_000))})
    batches = iter(from_arrow(table.to_reader(20_000) if streamed else table).batch(10_000))
    del table
    gc.collect()
    assert sum(int(batch["id"].sum()) for batch in batches) == sum(range(50_000))
    del batches
    deadline = time.monotonic() + 10
    while pa.total_allocated_bytes() > before and time.monotonic() < deadline:
        gc.collect()
    assert pa.total_allocated_bytes() <= before


def test_a_reader_is_read_once_and_a_probe_does_not_count():
    dataset = from_arrow(reader())
    assert dataset.element_spec == {"id": hr.TensorSpec((), "int64")}
    assert dataset.map(lambda row: row["id"]).element_spec == hr.TensorSpec((), "int64")
    assert ids(dataset) == list(range(9))
    with pytest.raises(hr.DataError, match=r"only once.*cache\(\)"):
        list(dataset.ignore_errors())
    with pytest.raises(hr.DataError, match="only once"):
        list(from_arrow(reader((2,))).repeat(2))
    assert ids(from_arrow(reader()).cache().repeat(2)) == list(range(9)) * 2


def test_a_reader_that_fails_ends_the_run_after_its_rows():
    got = []
    with pytest.raises(hr.DataError, match="the disk is gone"):
        got.extend(from_arrow(reader(then=OSError("the disk is gone"))).ignore_errors())
    assert ids(got) == list(range(9))


def test_a_state_restores_into_a_new_reader():
    first = iter(from_arrow(reader()))
    assert ids(next(first) for _ in range(5)) == list(range(5))
    second, short = iter(from_arrow(reader((1, 8)))), iter(from_arrow(reader((2,))))
    second.load_state_dict(first.state_dict())
    assert ids(second) == [5, 6, 7, 8]
    short.load_state_dict(first.state_dict())
    with pytest.raises(hr.StateError, match="ended after 2 rows"):
        next(short)


def test_what_is_no_stream_is_a_plan_error():
    class Wrong:
        def __arrow_c_stream__(self):
            return SCHEMA.__arrow_c_schema__()

    with pytest.raises(hr.PlanError, match="list has no __arrow_c_stream__"):
        from_arrow([1])
    with pytest.raises(hr.PlanError, match="not the capsule of an unused stream"):
        from_arrow(Wrong())


def test_pyarrow_is_not_needed_and_a_fork_or_an_exit_midway_is_safe():
    code = """
import os, sys
sys.modules["pyarrow"] = None
import polars, headrace as hr
table = hr.Dataset.from_arrow(polars.DataFrame({"id": range(100)}))
if os.fork() == 0:
    os._exit(int(sum(row["id"] for row in table) != 4950))
assert os.wait()[1] == 0
class Endless:
    __arrow_c_stream__ = hr.Dataset.range(10**12).batch(1000).__arrow_c_stream__
live = iter(hr.Dataset.from_arrow(Endless()))
assert next(live) == {"value": 0}
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)
