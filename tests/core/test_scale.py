"""Wide tables, and several pipelines at once."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pytest

import headrace as hr

KINDS = ["int64", "float64", "str"]
WIDE = {f"c{i}": (np.arange(300) * i + 0.5).astype(KINDS[i % 3]) for i in range(1000)}
WIDE |= {name: np.char.add("w", c) for name, c in WIDE.items() if c.dtype.kind == "U"}


def write_jsonl(table, path):
    path.write_text("\n".join(map(json.dumps, table.to_pylist())))


@pytest.mark.parametrize(
    ("write", "read"),
    [
        (pyarrow.parquet.write_table, hr.read_parquet),
        (pyarrow.feather.write_feather, hr.read_arrow),
        (pyarrow.csv.write_csv, hr.read_csv),
        (write_jsonl, hr.read_jsonl),
    ],
)
def test_a_table_of_1000_columns_is_shuffled_mapped_and_resumed(write, read, tmp_path):
    write(pa.table(WIDE), tmp_path / "wide")
    ds = read(tmp_path / "wide").shuffle(seed=1).with_columns(row=hr.col("c3") // 3).batch(128)
    first, second = iter(ds), iter(ds)
    batches = [next(first)]
    state = json.dumps(first.state_dict())
    assert len(state) < 16_000
    second.load_state_dict(json.loads(state))
    batches += second
    rows = np.concatenate([batch["row"] for batch in batches])
    assert sorted(rows) == list(range(300))
    for name, column in WIDE.items():
        assert np.concatenate([batch[name] for batch in batches]).tolist() == column[rows].tolist()


def test_threads_that_each_run_pipelines_get_what_they_would_alone():
    shared = hr.Dataset.from_tensor_slices(np.arange(8000).reshape(2000, 4)).map(np.square).cache()

    def run(seed):
        ds = shared.shuffle(seed=seed).map(hr.col() + seed).batch(64)
        return np.concatenate(list(ds.map(np.negative, hr.AUTOTUNE))).tolist()

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(run, range(32)))
    assert together == [run(seed) for seed in range(32)]
