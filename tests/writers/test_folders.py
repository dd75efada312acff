"""How the writers cut, publish and replace files, whatever the format."""

import gzip
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr

D = hr.Dataset
READERS = {"parquet": hr.read_parquet, "webdataset": hr.read_webdataset, "tokens": hr.read_megatron}
FORMATS = pytest.mark.parametrize("kind", READERS)


def documents(n, first=0, length=2):
    return D.from_tensor_slices({"tokens": np.arange(first, first + n)[:, None].repeat(length, 1)})


def write(dataset, kind, folder, **options):
    return getattr(dataset, f"write_{kind}")(folder, **options)


def numbers(kind, paths):
    return [int(row["tokens"][0]) for row in READERS[kind](paths)]


def visible(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def fails_at(bad):
    def function(row):
        if row["tokens"][0] == bad:
            raise KeyError(bad)
        return row

    return function


@FORMATS
def test_files_are_cut_in_order_and_batches_are_taken_apart(tmp_path, kind):
    counts = write(documents(24).batch(2).batch(3), kind, tmp_path, rows_per_file=10)
    assert list(counts.values()) == [10, 10, 4]
    assert [Path(path).stem for path in counts] == ["part-000000", "part-000001", "part-000002"]
    assert numbers(kind, tmp_path) == list(range(24))
    assert len(READERS[kind](tmp_path)) == 24
    manifest = json.loads((tmp_path / ".headrace-files.json").read_text())
    assert [(file["records"], file["bytes"]) for file in manifest["files"]] == [
        (records, os.path.getsize(path)) for path, records in counts.items()
    ]


@FORMATS
def test_the_bytes_do_not_depend_on_chunks(tmp_path, kind):
    dataset = documents(700, length=400)
    variants = [dataset, dataset.batch(7).with_options(threads=1)]
    [a], [b] = (write(variant, kind, tmp_path / str(i)) for i, variant in enumerate(variants))
    assert Path(a).read_bytes() == Path(b).read_bytes()
    assert numbers(kind, a) == list(range(700))


def test_shards_have_the_index_that_write_index_makes(tmp_path):
    documents(5).write_webdataset(tmp_path, rows_per_file=3)
    before = {path: path.read_bytes() for path in tmp_path.glob(".headrace-*")}
    hr.read_webdataset(tmp_path).write_index()
    assert {path: path.read_bytes() for path in tmp_path.glob(".headrace-*")} == before


@FORMATS
def test_nothing_is_overwritten_unasked(tmp_path, kind):
    write(documents(6), kind, tmp_path, rows_per_file=2)
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(hr.PlanError, match="already has files.*overwrite=True"):
        write(documents(1), kind, tmp_path)
    with pytest.raises(KeyError):
        write(documents(9, 10).map(fails_at(18)), kind, tmp_path, rows_per_file=1, overwrite=True)
    assert numbers(kind, tmp_path) == list(range(6))

    write(READERS[kind](tmp_path).skip(3), kind, tmp_path, rows_per_file=2, overwrite=True)
    assert numbers(kind, tmp_path) == [3, 4, 5]
    assert "README.md" in visible(tmp_path)


@FORMATS
@pytest.mark.parametrize("order", [lambda ds: ds, lambda ds: ds.shuffle()])
def test_a_reader_never_mixes_old_files_with_new_ones_of_the_same_size(tmp_path, kind, order):
    paths = write(documents(6), kind, tmp_path, rows_per_file=2)
    for path in paths:
        os.utime(path, (0, 0))
    dataset = order(READERS[kind](tmp_path)).ignore_errors()
    os.utime(next(iter(paths)), (1, 1))
    assert len(list(dataset)) == 6
    write(documents(6, 1), kind, tmp_path, rows_per_file=2, overwrite=True)
    with pytest.raises(hr.DataError, match="written again.*Create the dataset again"):
        list(dataset)


@pytest.mark.parametrize("name", ["mine.parquet", "sub/part-000000.parquet", "part-000000.tar"])
def test_other_data_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(hr.PlanError, match="other data"):
        documents(1).write_parquet(tmp_path, overwrite=True)
    assert (tmp_path / name).read_text() == "mine"


@FORMATS
def test_a_part_of_a_set_does_not_pass_for_the_whole(tmp_path, kind):
    with pytest.raises(KeyError):
        write(documents(9).map(fails_at(7)), kind, tmp_path, rows_per_file=3)
    first = str(tmp_path / visible(tmp_path)[1])
    for paths in (tmp_path, tmp_path / "part-*", [first]):
        with pytest.raises(hr.PlanError, match="only a part"):
            READERS[kind](paths)
    with pytest.raises(hr.PlanError, match="did not finish"):
        write(documents(9), kind, tmp_path)

    counts = write(documents(9), kind, tmp_path, rows_per_file=4, overwrite=True)
    assert numbers(kind, tmp_path) == list(range(9))
    os.remove(list(counts)[1])
    with pytest.raises(hr.PlanError, match=r"part-000001.* is missing"):
        READERS[kind](tmp_path)


def test_a_kill_and_a_full_disk_leave_only_whole_files(tmp_path):
    program = """if True:
        import resource, signal, sys, numpy as np, headrace as hr
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        rows = [np.ones(n, "int64") for n in (1, 1, 1, 1_000_000)]
        try:
            hr.Dataset.from_sequence(rows).write_tokens(sys.argv[1] + "/full", rows_per_file=2)
        except hr.DataError as error:
            print(error, flush=True)
        hr.Dataset.range(10**12).write_parquet(sys.argv[1] + "/killed", rows_per_file=5000)
    """
    with subprocess.Popen(
        [sys.executable, "-c", program, tmp_path], stdout=subprocess.PIPE
    ) as child:
        while child.poll() is None and not (tmp_path / "killed/part-000002.parquet").exists():
            time.sleep(0.005)
        child.send_signal(signal.SIGKILL)
        assert b"Free some space" in child.stdout.read()
    assert visible(tmp_path / "full") == [
        "UNFINISHED.headrace",
        "part-000000.bin",
        "part-000000.idx",
    ]
    assert not list(tmp_path.glob("full/.headrace-drafts*"))

    (tmp_path / "killed/UNFINISHED.headrace").unlink()
    files = len(visible(tmp_path / "killed"))
    assert next(iter(hr.read_parquet(tmp_path / "killed").batch(10**7)))["value"].tolist() == list(
        range(5000 * files)
    )
    D.range(3).write_parquet(tmp_path / "killed", overwrite=True)
    assert visible(tmp_path / "killed") == ["part-000000.parquet"]


@FORMATS
def test_a_folder_is_whole_once_every_rank_has_finished(tmp_path, kind):
    def share(rank, first, **options):
        dataset = documents(2, first).split_by_rank(rank, 3, even=False)
        return write(dataset, kind, tmp_path, **options)

    for first, options in [(0, {}), (10, {"overwrite": True})]:
        for rank in (1, 2):
            share(rank, first, **options)
            with pytest.raises(hr.PlanError, match="only a part"):
                READERS[kind](tmp_path)
        share(0, first, **options)
        assert numbers(kind, tmp_path) == [first, first + 1]
    with pytest.raises(hr.PlanError, match="already has files"):
        share(2, 0)
    with pytest.raises(hr.PlanError, match="another folder"):
        write(
            READERS[kind](tmp_path).split_by_rank(0, 2, even=False), kind, tmp_path, overwrite=True
        )
    write(documents(1), kind, tmp_path, overwrite=True)
    assert numbers(kind, tmp_path) == [0]


def test_two_writers_do_not_share_a_folder(tmp_path):
    begun, refused = threading.Event(), threading.Event()

    def slow():
        begun.set()
        refused.wait()
        yield 1

    thread = threading.Thread(target=D.from_generator(slow).write_parquet, args=[tmp_path])
    thread.start()
    begun.wait()
    try:
        with pytest.raises(hr.PlanError, match="another run.*split_by_rank"):
            D.range(5).write_parquet(tmp_path, overwrite=True)
    finally:
        refused.set()
        thread.join()
    assert list(hr.read_parquet(tmp_path)) == [{"value": 1}]


def test_records_of_a_damaged_file_finish_no_set(tmp_path):
    stored = bytearray(gzip.compress(b"line\n" * 10))
    stored[-6] ^= 1
    (tmp_path / "a.txt.gz").write_bytes(stored)
    with pytest.raises(hr.DataError, match="may be wrong"):
        hr.read_text(tmp_path).ignore_errors().write_parquet(tmp_path / "out")


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        (D.range(3).repeat(), {}, "never ends"),
        (D.range(3).split_by_rank(0, 2), {}, "even=False"),
        (D.range(4).split_by_rank(0, 2, lanes=2), {}, "lanes"),
        (D.range(3), {"rows_per_file": 0}, "1 or more"),
        (D.range(3), {"compression": "zip"}, "snappy"),
        (D.range(3), {"folder": "s3://bucket/out"}, "local or mounted"),
    ],
)
def test_what_cannot_be_written_is_refused_at_once(tmp_path, dataset, options, message):
    with pytest.raises(hr.PlanError, match=message):
        dataset.write_parquet(**{"folder": tmp_path / "out", **options})
    assert not visible(tmp_path)


def test_an_empty_dataset_writes_no_file(tmp_path):
    with pytest.warns(match="empty"):
        assert D.range(0).write_parquet(tmp_path) == {}
    assert not visible(tmp_path)
