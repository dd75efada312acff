"""A large shuffle decodes a Parquet table itself, a column at a time. Nothing may show of that."""

import itertools
import json
import os
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.resume import chunk_rows, outcomes

import headrace as hr

WINDOW, BATCH = 30_000, 4_096
FILE_ROWS = [70_000, 300, 41_000]  # The small file is decoded by the reader.


def table(ids):
    columns = {f"wide_{i}": ids * (i + 2) % 10 ** (1 + i % 7) for i in range(16)}
    return pa.table(
        columns
        | {
            "id": ids,
            "byte": ids.astype("uint8"),
            "third": (ids / 3).astype("float32"),
            "sometimes": pa.array(ids / 2, mask=(ids % 5 == 0) & (ids % 50_000 > 30_000)),
            "pair": pa.FixedSizeListArray.from_arrays(np.c_[ids, -ids].ravel(), 2),
        }
    )


def write(folder):
    ends = np.cumsum(FILE_ROWS)
    for part, ids in enumerate(np.split(np.arange(ends[-1]), ends[:-1])):
        (folder / f"part={part}").mkdir()
        path = folder / f"part={part}" / "rows.parquet"
        pq.write_table(table(ids), path, 50_000, compression="zstd", write_page_checksum=True)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("table"))


def shuffled(folder, shuffle_files=False, **options):
    rows = hr.read_parquet(folder, shuffle_files=shuffle_files)
    return rows.shuffle(WINDOW).batch(BATCH).with_options(seed=1, **options)


def run(dataset, state=None, most=None):
    with iter(dataset) as iterator:
        if state:
            iterator.load_state_dict(json.loads(state))
        return [
            (outcome, json.dumps(iterator.state_dict()))
            for outcome in itertools.islice(outcomes(iterator), most)
        ]


def test_each_row_comes_once_and_whole(folder):
    batches = list(shuffled(folder, threads=3))
    ids = np.concatenate([batch["id"] for batch in batches])
    np.testing.assert_array_equal(np.sort(ids), np.arange(sum(FILE_ROWS)))
    expected = table(ids)
    for name in set(expected.column_names) - {"pair"}:
        np.testing.assert_array_equal(np.concatenate([b[name] for b in batches]), expected[name])
    np.testing.assert_array_equal(np.concatenate([b["pair"] for b in batches]), np.c_[ids, -ids])


@pytest.mark.parametrize("shuffle_files", [False, True])
@pytest.mark.parametrize(("threads", "rows"), [(1, 0), (4, 0), (2, 1_001)])
def test_batches_and_states_are_those_of_the_plain_way(folder, shuffle_files, threads, rows):
    plain = run(shuffled(folder, shuffle_files, optimize=False))
    with chunk_rows(rows):
        dataset = shuffled(folder, shuffle_files, threads=threads)
        assert run(dataset) == plain
        for done in (0, 6, 7, 20):
            assert run(dataset, plain[done][1], 3) == plain[done + 1 : done + 4]


@pytest.mark.parametrize("shuffle_files", [False, True])
@pytest.mark.parametrize(("part", "group"), [(0, 0), (0, 1), (1, 0), (2, 0)])
def test_a_damaged_page_loses_the_same_rows(tmp_path, shuffle_files, part, group):
    path = write(tmp_path) / f"part={part}" / "rows.parquet"
    column = pq.read_metadata(path).row_group(group).column(16)
    damaged = bytearray(path.read_bytes())
    damaged[column.dictionary_page_offset + column.total_compressed_size - 2] ^= 0xFF
    path.write_bytes(damaged)

    plain = run(shuffled(tmp_path, shuffle_files, optimize=False))
    assert any(outcome[0] == "DataError" for outcome, _ in plain)
    assert run(shuffled(tmp_path, shuffle_files, threads=3)) == plain


def test_an_abandoned_epoch_closes_its_files(folder):
    def open_files():
        links = (os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())
        return [link for link in links if link.startswith(str(folder))]

    for batches in range(1, 20, 3):
        run(shuffled(folder, shuffle_files=True), most=batches)
        assert not open_files()
