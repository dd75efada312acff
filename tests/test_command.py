"""The `headrace` command."""

import gzip
import io
import json
import os
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import pages, sample_files, tfrecords
from support.commands import command, report

import headrace as hr
from headrace._cli import terminal

HOSTILE = "\x1b]0;owned\x07\x1b[2J\x9b1m\u202e\r\n\x08"


@pytest.fixture(autouse=True)
def among_sample_files():
    with pages.among_sample_files():
        yield


def test_the_manuals_sessions_are_real():
    for session in pages.run_by(__file__, "docs/command.md"):
        typed, _, shown = session.partition("\n")
        status, out, _ = command(*shlex.split(typed)[2:])
        assert status == 0 and (out == shown or not shown)


def test_the_python_that_is_shown_reads_each_format():
    for path, format, records in [
        ("shards", "webdataset", 12),
        ("data/train", "parquet", 12),
        ("imdb", "arrow", 12),
        ("data/train-000.tfrecord", "tfrecord", 6),
        ("sales", "csv", 12),
        ("chats", "jsonl", 12),
        ("instructions.json", "json", 12),
        ("corpus", "text", 12),
        ("mnist.npz", "npy", 6),
        ("megatron", "megatron", 12),
        ("photos", "image_folder", 6),
        ("coco/images", "image_folder", 6),
        ("sounds", "audio_folder", 4),
        ("speech", "audio_folder", 3),
    ]:
        found = report("inspect", path)
        assert (found["format"], found["records"]) == (format, records)
        assert len(found["first_records"]) == 3
        dataset = eval(found["python"], {"hr": hr})
        assert (list(dataset.element_spec), len(dataset)) == (list(found["columns"]), records)
        checked = report("check", path)
        assert (checked["records"], checked["bad"]) == (records, [])


def test_content_counts_for_more_than_a_name():
    pq.write_table(pa.table({"n": [1, None]}), "part-00000")
    Path("lines.json").write_text('{"a": 1}\n{"a": NaN}\n')
    Path("blob").write_bytes(gzip.compress(sample_files.shard(range(3))))
    assert report("inspect", "part-00000")["first_records"] == [{"n": 1}, {"n": None}]
    assert report("inspect", "lines.json")["first_records"] == [{"a": 1.0}, {"a": "nan"}]
    assert report("inspect", "blob")["format"] == "webdataset"


def test_features_are_guessed_and_check_allows_later_lists():
    examples = [{"one": [n], "some": [0.5] * n, "name": [b"x"]} for n in range(3)]
    Path("a.tfrecord").write_bytes(tfrecords.frame(map(tfrecords.example, examples)))
    later = tfrecords.example({"one": [1, 2], "name": [b"y"]})
    Path("b.tfrecord").write_bytes(tfrecords.frame([later]))
    columns = report("inspect", "a.tfrecord")["columns"]
    assert columns == {"name": "bytes", "one": "int64", "some": "list of float32"}
    assert report("check", "*.tfrecord")["bad"] == []


def write_shard(path, members):
    with tarfile.open(path, "w") as archive:
        for name, data in members.items():
            sample_files.add_member(archive, name, data)


def test_check_lists_every_bad_record():
    jpeg, sound = sample_files.jpeg(0), sample_files.tone(0.1)
    members = {}
    for n in range(300):
        members[f"{n:03}.jpg"] = jpeg[:-200] if n % 2 else jpeg
        members[f"{n:03}.json"] = b"{" if n == 4 else b"{}"
        if n != 8:
            members[f"{n:03}.voice"] = sound[:-99] if n == 6 else sound
    write_shard("bad.tar", members)
    found = report("check", "bad.tar", status=1)
    assert found["decoded"] == {"jpg": "image", "json": "JSON", "voice": "audio"}
    named = [int(message.split('"')[1]) for message in found["bad"]]
    assert (found["records"], named) == (300, sorted([4, 6, 8, *range(1, 300, 2)]))


def test_check_reads_the_files_beside_one_that_cannot_be_opened():
    first, _ = sorted(Path("data/train").iterdir())
    first.write_bytes(first.read_bytes()[:-20])
    found = report("check", "data/train", status=1)
    (bad,) = found["bad"]
    assert first.name in bad and "ignore_errors" not in bad and found["records"] == 6 + 1

    pq.write_table(pa.table({"id": ["a", "b"]}), first)  # No dataset has both of these files.
    found = report("check", "data/train", status=1)
    assert len(found["bad"]) == 1 and found["records"] == 6 + 2


def test_check_reads_columns_that_it_does_not_decode():
    Path("rows.jsonl").write_text('{"a": 1}\n{"a": \n{"a": 3}\n')
    (bad,) = report("check", "rows.jsonl", status=1)["bad"]
    assert "line 2" in bad


def test_index_spares_a_scan():
    assert sorted(report("index", "shards")["counts"].values()) == [6, 6]
    assert len(json.loads(Path("shards/.headrace-index.json").read_text())["files"]) == 2


def test_bench_ends_with_the_epoch_or_the_time():
    Path("short.json").write_text(hr.Dataset.range(10).batch(2).to_json())
    Path("endless.json").write_text(hr.Dataset.range(10).repeat().to_json())
    assert report("bench", "short.json")["elements"] == 5
    status, out, _ = command("bench", "endless.json", "--seconds", "0.05")
    assert status == 0 and "a second" in out and "repeat" in out


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        ("inspect nothing", "nothing"),
        ("check train.bin", "--format"),
        ("check train.bin --format tokens", "seq_len"),
        ("inspect sales --option colour=1", "colour"),
        ("inspect captions.json", 'field="annotations"'),
        ("bench photos.csv", "plan"),
    ],
)
def test_what_cannot_be_done_ends_with_2(arguments, cure):
    assert cure in report(*arguments.split(), status=2)["error"]


def test_data_cannot_drive_the_terminal():
    folder = Path(f"data{HOSTILE}".replace("[", "(").replace("]", ")"))
    folder.mkdir()
    row = json.dumps({HOSTILE: HOSTILE, "nested": {HOSTILE: [HOSTILE]}})
    (folder / "a.jsonl").write_text(f"{row}\n{HOSTILE}\n")
    write_shard("a.tar", {f"{HOSTILE}.jpg": b"", f"{HOSTILE}.{HOSTILE}": b""})
    Path("plan.json").write_text(hr.read_text(folder / "a.jsonl").to_json())
    for verb in ("inspect", "check", "index", "bench"):
        for path in (str(folder), "a.tar", "plan.json", f"missing{HOSTILE}"):
            for flags in ([], ["--json"], [f"--{HOSTILE}"]):
                _, out, err = command(verb, path, *flags)
                assert (out + err) and (out + err).replace("\n", "").isprintable()


def test_progress_is_redrawn_on_a_terminal_and_cleared(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(terminal.time, "monotonic", iter([0, 0.5, 2]).__next__)
    progress = terminal.Progress("records", 5000)
    progress.update(1)
    progress.update(3000)
    terminal.note("done")
    assert screen.getvalue() == "\r\x1b[K3,000 of 5,000 records, 1,500 a second\r\x1b[Kdone\n"


def test_it_runs_as_a_module_and_ends_quietly_when_its_reader_does():
    read, write = os.pipe()
    os.close(read)
    arguments = [sys.executable, "-m", "headrace", "inspect", "sales"]
    done = subprocess.run(arguments, stdout=write, stderr=subprocess.PIPE, text=True)
    os.close(write)
    assert (done.returncode, done.stderr) == (2, "")
