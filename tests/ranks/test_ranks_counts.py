"""How ranks learn the counts of files, what they read, and what damage does to shares."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import numbered_files
from support.numbered_files import numbers
from support.resume import check_resume, outcomes, run_with_states

import headrace as hr

INDEX = ".headrace-index.json"


@pytest.fixture(autouse=True)
def new_host(monkeypatch, tmp_path_factory):
    """Return a function that forgets the counts which this user has kept."""

    def forget():
        monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path_factory.mktemp("host")))

    forget()
    return forget


def bytes_read(run):
    def so_far():
        return int(Path("/proc/self/io").read_text().split()[1])

    before = so_far()
    run()
    return so_far() - before


def size_of(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


needs_proc = pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="no /proc/self/io")


@needs_proc
@pytest.mark.parametrize("kind", ["tar", "parquet", "jsonl", "csv"])
def test_each_rank_reads_about_its_own_share_of_one_file(kind, tmp_path):
    read = numbered_files.write(tmp_path, kind, [800], padding=50_000)
    len(read().split_by_rank(0, 4))
    for rank in range(4):
        share, seen = read().split_by_rank(rank, 4), []
        fraction = bytes_read(lambda: seen.extend(numbers(share))) / size_of(tmp_path)  # noqa: B023
        assert seen == list(range(200 * rank, 200 * rank + 200))
        assert 0.24 < fraction < 0.37


@needs_proc
def test_a_restore_seeks_to_its_place_in_the_share(tmp_path):
    read = numbered_files.write(tmp_path, "jsonl", [400], padding=50_000)
    first, second = (iter(read().split_by_rank(rank, 2)) for rank in (0, 1))
    for _ in range(190):
        next(first)
    first.close()
    second.load_state_dict(first.state_dict())
    seen = []
    assert bytes_read(lambda: seen.extend(numbers(second))) < 0.15 * size_of(tmp_path)
    assert seen == list(range(390, 400))


@needs_proc
def test_counting_a_tar_reads_only_its_headers(tmp_path):
    share = numbered_files.write(tmp_path, "tar", [100], padding=200_000)().split_by_rank(0, 2)
    assert bytes_read(lambda: len(share)) < 0.1 * size_of(tmp_path)


@needs_proc
def test_a_scan_is_kept_for_next_time_and_an_index_serves_any_copy(tmp_path, new_host):
    folder, copy = tmp_path / "shards", tmp_path / "copy"
    read = numbered_files.write(folder, "txt", [100, 50], padding=50_000)

    def cost(path=folder):
        share = hr.read_text(path).split_by_rank(1, 2)
        fraction = bytes_read(lambda: len(share)) / size_of(path)
        assert numbers(share) == list(range(75, 150))
        return fraction

    assert cost() >= 1 and cost() < 0.01
    assert INDEX not in os.listdir(folder)
    assert read().write_index() == {str(folder / "00.txt"): 100, str(folder / "01.txt"): 50}
    new_host()
    assert cost() < 0.01
    shutil.copytree(folder, copy, copy_function=shutil.copyfile)
    assert cost(copy) < 0.05


def test_one_rank_counts_nothing(tmp_path):
    assert numbers(numbered_files.write(tmp_path, "tar", [3])().split_by_rank()) == [0, 1, 2]
    assert not os.listdir(os.environ["HEADRACE_CACHE_DIR"])


def test_an_index_is_in_no_listing_and_changes_no_state(tmp_path):
    read = numbered_files.write(tmp_path, "txt", [3, 4])
    state = iter(read()).state_dict()
    read().write_index()
    assert INDEX in os.listdir(tmp_path)
    for paths in (tmp_path, tmp_path / "*", tmp_path / "**"):
        assert len(hr.Dataset.list_files(paths)) == 2
    iter(read()).load_state_dict(state)


def test_an_index_keeps_each_way_of_reading_each_file(tmp_path, new_host):
    read = numbered_files.write(tmp_path, "csv", [4, 6])
    hr.read_csv(tmp_path / "00.csv").write_index()
    hr.read_csv(tmp_path / "01.csv").write_index()
    hr.read_text(tmp_path / "01.csv").write_index()
    entries = json.loads((tmp_path / INDEX).read_text())["files"]
    assert [(e["name"], e["records"]) for e in entries] == [
        ("00.csv", 4),
        ("01.csv", 6),
        ("01.csv", 13),
    ]
    new_host()
    assert len(read().split_by_rank(0, 2)) == 5
    assert len(hr.read_text(tmp_path / "*").split_by_rank(0, 2)) == 11


def rewrite(path, text):
    """Replace a file, and make sure that its time changes however coarse the clock is."""
    later = path.stat().st_mtime_ns + 10**9
    path.write_text(text)
    os.utime(path, ns=(later, later))


@pytest.mark.parametrize(
    "text", ["0\n1\n2\n3\n", "0\n1\n2\n3\n4\n5\n"], ids=["same size", "longer"]
)
def test_counts_of_a_file_that_has_changed_are_not_used(text, tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("000\n001\n")
    assert len(hr.read_text(path).split_by_rank(0, 2)) == 1
    rewrite(path, "0\n")
    assert len(hr.read_text(path).split_by_rank(0, 2, even=False)) == 1

    rewrite(path, "000\n001\n")
    hr.read_text(path).write_index()
    rewrite(path, text)
    with pytest.warns(hr.PipelineWarning, match=r"index beside .*a\.txt is not used.*has changed"):
        assert numbers(hr.read_text(path).split_by_rank(0, 2)) == list(range(len(text) // 4))


@pytest.mark.parametrize(
    "middles", [("0\n1\n", "000\n"), ("000\n", "0\n1\n")], ids=["fewer", "more"]
)
def test_a_change_that_an_index_cannot_see_is_an_error_when_it_is_read(middles, tmp_path):
    path, end = tmp_path / "a.txt", "9" * 70_000 + "\n"
    path.write_text(end + middles[0] + end)
    hr.read_text(path).write_index()
    rewrite(path, end + middles[1] + end)
    with pytest.raises(hr.DataError, match=r"a\.txt no longer has the number.*write_index"):
        list(hr.read_text(path).split_by_rank(1, 2, even=False).ignore_errors())
    hr.read_text(path).write_index()
    shares = [list(hr.read_text(path).split_by_rank(rank, 2, even=False)) for rank in (0, 1)]
    assert shares[0] + shares[1] == list(hr.read_text(path))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 1, "fil', "damaged"),
        ('{"version": 1, "files": [null]}', "damaged"),
        ('{"version": 1, "files": [{"records": -4}]}', "damaged"),
        ('{"version": 1, "files": [{"records": 4, "starts": [[]]}]}', "damaged"),
        ('{"version": 2, "files": "other"}', "newer format"),
    ],
)
def test_an_index_that_cannot_be_read_is_passed_over(text, cause, tmp_path):
    read = numbered_files.write(tmp_path, "txt", [4])
    (tmp_path / INDEX).write_text(text)
    with pytest.warns(hr.PipelineWarning, match=cause):
        assert numbers(read().split_by_rank(1, 2)) == [2, 3]
    if cause == "damaged":
        read().write_index()
        assert json.loads((tmp_path / INDEX).read_text())["files"][0]["records"] == 4
    else:
        with pytest.raises(hr.DataError, match="cannot be written.*newer format"):
            read().write_index()
        assert (tmp_path / INDEX).read_text() == text


def test_counts_that_cannot_be_kept_still_serve(tmp_path, monkeypatch, caplog):
    read = numbered_files.write(tmp_path, "txt", [4])
    monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path / "00.txt"))
    with caplog.at_level(logging.WARNING, "headrace"):
        assert numbers(read().split_by_rank(1, 2)) == [2, 3]
    assert "cannot be kept for next time" in caplog.text


def test_only_a_reader_has_an_index_to_write(tmp_path):
    read = numbered_files.write(tmp_path, "parquet", [4, 0, 7])
    assert list(read().write_index().values()) == [4, 0, 7]
    assert INDEX not in os.listdir(tmp_path)
    with pytest.raises(hr.PlanError, match="straight after a reader"):
        read().batch(2).write_index()


def test_a_file_that_is_out_of_reach_is_never_given_a_count(tmp_path):
    share = numbered_files.write(tmp_path, "txt", [4, 4])().split_by_rank(0, 2, even=False)
    (tmp_path / "01.txt").unlink()
    with pytest.raises(hr.DataError, match=r"cannot agree on their shares.*01\.txt"):
        list(share.ignore_errors())


def test_a_file_that_goes_after_it_is_counted_is_one_failure_on_each_rank(tmp_path):
    rows = numbered_files.write(tmp_path, "txt", [2, 20, 2])()
    shares = [rows.split_by_rank(rank, 2, even=False).ignore_errors(1) for rank in (0, 1)]
    assert len(rows.split_by_rank(0, 2)) == 12
    (tmp_path / "01.txt").unlink()
    assert [numbers(share) for share in shares] == [[0, 1], [22, 23]]
    assert [share.stats()["skipped"] for share in shares] == [1, 1]


@pytest.mark.parametrize("kind", ["tar", "tfrecord", "jsonl.gz"])
def test_a_file_that_is_cut_short_fails_once_among_the_ranks(kind, tmp_path):
    read = numbered_files.write(tmp_path, kind, [5, 30, 5])
    path = tmp_path / f"01.{kind}"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    whole = list(outcomes(iter(read())))
    assert sum(outcome[0] == "DataError" for outcome in whole) == 1
    for world in (2, 3, len(whole)):
        shares = (iter(read().split_by_rank(rank, world, even=False)) for rank in range(world))
        assert [outcome for share in shares for outcome in outcomes(share)] == whole
    with pytest.warns(hr.PipelineWarning, match=rf"01\.{kind} is left out of the index"):
        assert sum(read().write_index().values()) == len(whole)


def test_a_failure_that_stands_for_many_records_keeps_every_position(tmp_path):
    read = numbered_files.write(tmp_path, "parquet", [12, 12])
    path = tmp_path / "00.parquet"
    page = pq.read_metadata(path).row_group(1).column(0).data_page_offset
    data = bytearray(path.read_bytes())
    data[page : page + 8] = b"\xff" * 8
    path.write_bytes(data)

    def share():
        return read(cycle_length=2).split_by_rank(0, 1).split_by_rank(0, 2).map(hr.col("n"))

    assert sum(outcome[0] == "DataError" for outcome in check_resume(share)) == 1
    with pytest.warns(hr.PipelineWarning, match="equal numbers of steps"):
        assert list(share().ignore_errors()) == [0, 1, 2, 6, 7, 8, 9, 10, 11]


def test_the_engine_takes_a_plans_missing_rank_from_the_environment(monkeypatch):
    from headrace._native.library import library

    def length(**arguments):
        steps = [{"op": "range", "stop": 7}, {"op": "split_by_rank", "even": False, **arguments}]
        engine, plan = library(), json.dumps({"version": 1, "steps": steps}).encode()
        handle = engine.new_handle(engine.hr_dataset_from_plan, plan)
        facts = json.loads(engine.text(engine.hr_dataset_describe, handle))
        engine.hr_dataset_free(handle)
        return facts["length"]

    assert (length(), length(rank=0), length(world_size=1)) == (7, 7, 7)
    with pytest.raises(hr.PlanError, match="a rank but no world_size"):
        length(rank=1)
    monkeypatch.setenv("WORLD_SIZE", "3")
    with pytest.raises(hr.PlanError, match="a world_size but no rank"):
        length()
    monkeypatch.setenv("RANK", "1")
    assert (length(), length(rank=0), length(rank=None, world_size=2)) == (2, 3, 3)
    monkeypatch.setenv("RANK", "one")
    with pytest.raises(hr.PlanError, match='RANK is "one"'):
        length()


def test_ranks_that_count_at_once_agree(tmp_path):
    numbered_files.write(tmp_path, "txt", [3, 1, 4, 1, 5, 9, 2, 6])
    program = (
        "import sys, headrace as hr\n"
        "print(*(row['text'][:-2] for row in hr.read_text(sys.argv[1]).split_by_rank(even=False)))"
    )
    environment = {**os.environ, "WORLD_SIZE": "3", "PYTHONPATH": os.pathsep.join(sys.path)}
    ranks = [
        subprocess.Popen(
            [sys.executable, "-c", program, tmp_path],
            env={**environment, "RANK": str(rank)},
            stdout=subprocess.PIPE,
        )
        for rank in range(3)
    ]
    assert [int(n) for rank in ranks for n in rank.communicate()[0].split()] == list(range(31))


@pytest.mark.parametrize("damaged", [False, True])
def test_a_large_shuffle_that_decodes_a_share_itself_gives_the_same_batches(damaged, tmp_path):
    ids = np.arange(150_000)
    path = tmp_path / "rows.parquet"
    table = pa.table({f"c{i}": ids + i for i in range(20)})
    pq.write_table(table, path, 40_000, use_dictionary=False, write_page_checksum=True)
    if damaged:
        data = bytearray(path.read_bytes())
        data[pq.read_metadata(path).row_group(2).column(3).data_page_offset + 999] ^= 255
        path.write_bytes(data)

    def run(optimize):
        share = hr.read_parquet(path, cycle_length=2).split_by_rank(1, 2).shuffle(30_000)
        return run_with_states(share.batch(9_000).with_options(optimize=optimize, threads=2))

    steps = run(False), run(True)
    assert steps[0] == steps[1]
    assert any(outcome[0] == "DataError" for outcome in steps[0][0]) == damaged
