"""shuffle() and len() of files whose records' offsets must first be found."""

import gzip
import io
import json
import os
import random
import shutil
import tarfile
from pathlib import Path

import pytest

import headrace as hr

STORED = Path(__file__).parents[1] / "stored" / "offsets"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path / "own"))
    return tmp_path / "own"


def by_index(ds):
    """Small files of small records are otherwise shuffled in memory."""
    return ds.with_options(optimize=False)


def outcomes(ds):
    """Every element or error, with its origin."""
    it, seen = iter(ds), []
    while True:
        try:
            seen.append((str(next(it)), it.origins()))
        except hr.DataError as error:
            seen.append((str(error), it.origins()))
        except StopIteration:
            return seen


def write_lines(path, count=300, width=20):
    path.write_text("".join(f"{i:0{width}}\n" for i in range(count)))
    return path


def write_shard(path, r, count):
    with tarfile.open(path, "w") as tar:
        for i in range(count):
            label = b"x" if r.random() < 0.03 else b"%d" % i
            for extension, data in ("cls", label), ("txt", b"t" * r.randrange(2000)):
                member = tarfile.TarInfo(f"{i}.{extension}")
                member.size, member.mtime = len(data), 0.5  # Which takes a PAX header.
                tar.addfile(member, io.BytesIO(data))


def write_jsonl(path, r, count):
    odd = ["\n", "{bad\n", '{"n": 1, "s": "crlf"}\r\n']
    lines = [
        r.choice(odd) if r.random() < 0.1 else f'{{"n": {i}, "s": "é"}}\n' for i in range(count)
    ]
    path.write_text("".join(lines))


def write_csv(path, r, count):
    odd = ["\n", "1,2,3\n", '7,"two\nlines"\n', '8,"a ""b"""\r\n']
    rows = [r.choice(odd) if i > 30 and r.random() < 0.1 else f"{i},s{i}\n" for i in range(count)]
    path.write_text("\ufeffn,s\n" + "".join(rows))


@pytest.mark.parametrize(
    ("read", "name", "write"),
    [
        (hr.read_webdataset, "tar", write_shard),
        (hr.read_jsonl, "jsonl", write_jsonl),
        (hr.read_csv, "csv", write_csv),
    ],
)
def test_elements_draws_and_errors_are_those_of_a_shuffle_in_memory(read, name, write, tmp_path):
    r = random.Random(0)
    for i, count in enumerate([150, 1, 64, 65, 40]):
        write(tmp_path / f"{i}.{name}", r, count)
    last = tmp_path / f"4.{name}"
    last.write_bytes(last.read_bytes()[: last.stat().st_size // 2])
    source = read(tmp_path / f"*.{name}", shuffle_files=True, cycle_length=3).with_options(seed=3)

    def drawn(ds):
        ds = ds.shuffle().random_map(lambda row, rng: (row, rng.random()))
        ds.set_epoch(1)
        return outcomes(ds)

    assert drawn(by_index(source)) == drawn(source.take(-1))


def test_offsets_are_found_once_and_again_when_the_file_changes(tmp_path, own_cache):
    path = write_lines(tmp_path / "a.txt")
    assert len(list(by_index(hr.read_text(path)).shuffle())) == 300
    (table,) = own_cache.rglob("*.offsets")
    found = table.stat().st_ino
    assert table.stat().st_size < 8 * 300
    assert len(list(by_index(hr.read_text(path)).shuffle())) == 300
    assert table.stat().st_ino == found

    write_lines(path, 900, 6)  # The size stays.
    ds = by_index(hr.read_text(path)).shuffle()
    assert sorted(int(row["text"]) for row in ds) == list(range(900))
    shutil.rmtree(own_cache)
    assert len(list(ds)) == 900


def test_a_stored_index_serves_a_copy_without_a_scan(tmp_path, own_cache):
    copy = shutil.copytree(STORED, tmp_path / "copy")
    rows = by_index(hr.read_text(copy)).shuffle()
    assert sorted(row["text"] for row in rows) == (copy / "lines.txt").read_text().split()
    assert not list(own_cache.rglob("*.offsets"))


def test_an_edit_that_the_index_cannot_see_ends_the_pass(tmp_path, own_cache):
    path = write_lines(tmp_path / "a.txt", 3000, 99)
    hr.read_text(path).write_index()
    with path.open("r+b") as file:
        file.seek(150_098)
        file.write(b"\n0")  # A line's end moves by one.
    rows = by_index(hr.read_text(path)).shuffle().ignore_errors()
    with pytest.raises(hr.DataError, match=r"a\.txt: record 150[01] is not where.*write_index"):
        for row in rows:
            assert len(row["text"]) == 99
    hr.read_text(path).write_index()
    assert len(list(by_index(hr.read_text(path)).shuffle())) == 3000


def test_damaged_offsets_are_never_used(tmp_path, own_cache):
    path = write_lines(tmp_path / "a.txt")
    hr.read_text(path).write_index()
    (table,) = tmp_path.glob(".*.offsets")
    sound = table.read_bytes()
    table.write_bytes(sound[:-20] + b"\1" + sound[-19:])
    with pytest.raises(hr.DataError, match=r"offsets in .* are damaged.*write_index"):
        list(by_index(hr.read_text(path)).shuffle().ignore_errors())

    table.write_bytes(sound[:-1])
    with pytest.warns(hr.PipelineWarning, match="offsets is missing or damaged"):
        assert len(list(by_index(hr.read_text(path)).shuffle())) == 300


def test_only_the_users_own_len_scans_files_that_stream(tmp_path, own_cache):
    path = write_lines(tmp_path / "a.txt")
    ds = hr.read_text([path, path])
    assert [len(list(ds.take(2))), len(tuple(ds)), len([*ds])] == [2, 600, 600]
    with pytest.raises(TypeError):
        len(ds.filter(lambda row: True))
    with pytest.raises(TypeError):
        eval("len(ds)", {"__name__": "tqdm.std", "ds": ds})
    assert not own_cache.exists()

    train, validation = ds.random_split([0.9, 0.1], seed=0)
    assert [len(ds), len(ds.batch(7)), len(train.shuffle()), len(validation)] == [600, 86, 540, 60]


def test_a_shuffled_tar_resumes_on_another_number_of_ranks(tmp_path):
    write_shard(tmp_path / "a.tar", random.Random(0), 24)

    def keys(rank, world):
        ds = hr.read_webdataset(tmp_path / "a.tar", columns=["__key__", "txt"]).shuffle(seed=0)
        return iter(ds.split_by_rank(rank, world).map(hr.col("__key__")).batch(3))

    two = [keys(rank, 2) for rank in range(2)]
    seen = [key for it in two for key in next(it)]
    for rank in range(3):
        it = keys(rank, 3)
        it.load_state_dict(two[0].state_dict())
        seen += [key for batch in it for key in batch]
    assert sorted(map(int, seen)) == list(range(24))


def test_files_that_cannot_seek_are_shuffled_all_the_same(tmp_path):
    lines = write_lines(tmp_path / "plain.txt").read_text()
    (tmp_path / "gzip.txt").write_bytes(gzip.compress(lines.encode()))
    (tmp_path / "wide.txt").write_text(lines, "utf-16")
    (tmp_path / "mac.txt").write_bytes(lines.replace("\n", "\r").encode())
    plain, *others = (
        list(by_index(hr.read_text(tmp_path / f"{name}.txt")).shuffle(seed=0))
        for name in ("plain", "gzip", "wide", "mac")
    )
    assert others == [plain] * 3


@pytest.mark.parametrize("batched", [False, True])
def test_an_input_that_does_not_fit_is_spilled_in_the_same_order(
    batched, tmp_path, monkeypatch, caplog
):
    r = random.Random(0)
    rows = [
        {"n": i, "s": None if i % 7 == 0 else "s" * r.randrange(4000), "ids": [i] * (i % 4)}
        for i in range(1500)
    ]
    lines = [json.dumps(row) for row in rows]
    lines[1200] = "{bad"
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode(), 1))
    source = hr.read_jsonl(tmp_path / "a.jsonl.gz")

    def build(limit):
        elements = source.batch(4) if batched else source
        return elements.shuffle(seed=1).with_options(memory_limit=limit)

    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    with pytest.raises(hr.MemoryLimitError, match=r"cannot be kept in .*scratch.*Set TMPDIR"):
        list(build("2MiB").ignore_errors())
    scratch.mkdir()
    in_memory = outcomes(build("1GiB"))
    assert "temporary file" not in caplog.text
    assert outcomes(build("2MiB")) == in_memory
    assert "temporary file" in caplog.text
    assert not os.listdir(scratch)

    it, again = iter(build("1GiB").ignore_errors()), iter(build("2MiB").ignore_errors())
    next(it)
    again.load_state_dict(it.state_dict())
    assert list(map(str, again)) == list(map(str, it))
    assert again.state_dict() == it.state_dict()
