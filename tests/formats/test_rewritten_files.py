"""A local file that changes under a live dataset, but keeps its size."""

import json
import os

import numpy as np
import pyarrow as pa
import pytest
from support.remote_files import parquet

import headrace as hr


def touch(path):
    os.utime(path, ns=(0, path.stat().st_mtime_ns + 10**9))


def test_a_file_that_is_only_touched_or_given_new_values_is_read(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(3))
    rows = hr.read_npy(path).map(hr.col("value"))
    touch(path)
    assert list(rows) == [0, 1, 2]
    np.save(path, np.arange(3, 6))
    touch(path)
    assert list(rows) == [3, 4, 5]


def test_a_new_header_is_an_error(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(3))
    rows = hr.read_npy(path)
    np.save(path, np.arange(3.0))
    touch(path)
    with pytest.raises(hr.DataError, match=r"a\.npy.*has been rewritten"):
        list(rows)


def test_so_is_a_new_footer_even_at_a_restore(tmp_path):
    (path := tmp_path / "a.parquet").write_bytes(parquet(pa.table({"a": [1, 2], "b": [3, 4]})))
    rows = hr.read_parquet(path)
    with iter(rows) as iterator:
        next(iterator)
        state = iterator.state_dict()
    path.write_bytes(parquet(pa.table({"b": [3, 4], "a": [1, 2]})))
    touch(path)
    with pytest.raises(hr.DataError, match=r"a\.parquet.*has been rewritten"):
        list(rows)
    with pytest.raises(hr.DataError, match="has been rewritten"), iter(rows) as iterator:
        iterator.load_state_dict(state)
        list(iterator)


def lines(mark):
    return "".join(f"{mark}{n:07}{'.' * 991}\n" for n in range(12_000))


@pytest.mark.parametrize("mark", "ab")
def test_a_file_that_is_overwritten_during_a_pass_is_an_error_unless_it_is_the_same(tmp_path, mark):
    (path := tmp_path / "a.txt").write_text(lines("a"))
    with iter(hr.read_text(path).with_options(optimize=False, threads=1)) as iterator:
        next(iterator)
        with path.open("r+") as file:
            file.write(lines(mark))
        touch(path)
        if mark == "a":
            assert sum(1 for _ in iterator) == 11_999
        else:
            with pytest.raises(hr.DataError, match="rewritten while it was being read"):
                for line in iterator:
                    assert line["text"].startswith("a")


@pytest.mark.parametrize("counts", ["an index", "the living dataset"])
def test_a_rank_never_begins_inside_a_record_that_has_moved(tmp_path, counts):
    (path := tmp_path / "a.txt").write_text(text := lines("a"))
    share = hr.read_text(path).split_by_rank(1, 2)
    assert len(share) == 6000
    hr.read_text(path).write_index()
    path.write_text(text[:100_500] + "...." + text[100_500:-100_504] + text[-100_500:])
    touch(path)
    if counts == "an index":
        share = hr.read_text(path).split_by_rank(1, 2)
    with pytest.raises(hr.DataError, match=r"a\.txt no longer has .* elsewhere.*write_index"):
        next(iter(share))


@pytest.mark.parametrize("past_a_start", [0, 1, 300])
@pytest.mark.parametrize("change", [-1, 2])
def test_shares_never_overlap_or_leave_a_gap_when_no_start_has_moved(
    tmp_path, change, past_a_start
):
    (path := tmp_path / "a.txt").write_text(lines("a"))
    hr.read_text(path).write_index()
    (entry,) = json.loads((tmp_path / ".headrace-index.json").read_text())["files"]
    share = entry["starts"][3][0] + past_a_start
    path.write_text(text := lines("a")[: 2 * share * 1000])
    hr.read_text(path).write_index()
    assert sum(1 for _ in hr.read_text(path).split_by_rank(0, 2)) == share

    at = 100_999 if change < 0 else 100_500
    edit = "." if change < 0 else "\nb\n"
    path.write_text(text[:at] + edit + text[at + len(edit) :])
    touch(path)
    with pytest.raises(hr.DataError, match=r"a\.txt no longer has the number of records"):
        list(hr.read_text(path).split_by_rank(0, 2))
