"""Small records that a shuffle copies from a mapping of their files."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import headrace as hr

# Few are taken, since rows that lie together share an ordinary read.
ROWS, TAKEN = 600, 100


def arrays(folder, width=700):
    rows = np.random.default_rng(0).integers(0, 3, (ROWS, width), np.uint8)
    for number, part in enumerate(np.array_split(rows, 3)):
        np.save(folder / f"{number}.npy", part)
    return hr.read_npy(folder), "value", sorted(row.tobytes() for row in rows)


def wide_arrays(folder):
    return arrays(folder, 4098)


def lines(folder):
    rows = [f"{n}é".ljust(600 + n, "x") for n in range(ROWS)]
    for number in range(3):
        text = "\n".join(json.dumps({"text": row}) for row in rows[number::3])
        (folder / f"{number}.jsonl").write_text(text)
    return hr.read_jsonl(folder), "text", sorted(row.encode() for row in rows)


def values(dataset, column):
    rows = (row for batch in dataset for row in batch[column])
    return [row.encode() if isinstance(row, str) else row.tobytes() for row in rows]


@pytest.mark.parametrize("write", [arrays, wide_arrays, lines])
def test_mapped_records_equal_those_that_are_read(write, tmp_path):
    source, column, expected = write(tmp_path)
    shuffled = source.shuffle(seed=1, reshuffle_each_iteration=False).take(TAKEN).batch(50)
    mapped = values(shuffled, column)
    assert len(set(mapped) & set(expected)) == TAKEN
    assert mapped == values(shuffled.with_options(optimize=False), column)


@pytest.mark.parametrize("write", [arrays, wide_arrays, lines])
def test_a_mapped_file_that_shrinks_is_an_error(write, tmp_path):
    source, _, _ = write(tmp_path)
    with iter(source.shuffle(seed=1).take(TAKEN).batch(50).repeat()) as batches:
        maps = Path("/proc/self/maps")
        assert any(next(batches) and str(tmp_path) in maps.read_text() for _ in range(1000))
        for path in tmp_path.iterdir():
            os.truncate(path, 5000)
        with pytest.raises(hr.DataError, match="cut short|now has 5000"):
            list(batches)


SHRINKS_UNDER_ANOTHER_HANDLER = """
import faulthandler, os, sys
import headrace as hr

batches = iter(hr.read_npy(sys.argv[1]).shuffle(seed=1).take(100).batch(50).repeat())
for _ in range(20):
    next(batches)
faulthandler.enable()
for _ in range(200):
    next(batches)
assert sys.argv[1] in open("/proc/self/maps").read()
for entry in os.scandir(sys.argv[1]):
    os.truncate(entry, 5000)
try:
    list(batches)
except hr.DataError as error:
    print(error)
"""


def test_it_is_still_an_error_once_the_host_has_taken_over_bus_errors(tmp_path):
    wide_arrays(tmp_path)
    command = [sys.executable, "-c", SHRINKS_UNDER_ANOTHER_HANDLER, tmp_path]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ended.returncode == 0, ended.stderr
    assert "now has 5000" in ended.stdout or "cut short" in ended.stdout
