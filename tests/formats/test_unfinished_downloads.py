"""Zeros in the place of data, as a download leaves that sets the file's size first."""

import gzip
import io
import subprocess
import tarfile

import pyarrow as pa
import pytest
from support.tfrecords import frame

import headrace as hr

MEMBER = 1024  # A header and one block of data.


def content(i):
    return b"%03d" % i * 100


def archive(count, first=0):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for i in range(first, first + count):
            member = tarfile.TarInfo(f"{i:03}.bin")
            member.size = len(content(i))
            tar.addfile(member, io.BytesIO(content(i)))
    return out.getvalue()


def zeroed(data, start, end=None):
    end = len(data) if end is None else end
    return data[:start] + bytes(end - start) + data[end:]


def saved(path, data):
    path.write_bytes(data)
    return path


def before_the_error(dataset, match="zeros"):
    got = []
    with pytest.raises(hr.DataError, match=match):
        got.extend(dataset)
    return got


@pytest.mark.parametrize(
    ("start", "end", "sound"),
    [
        (24 * MEMBER, None, 24),
        (24 * MEMBER + 600, None, 24),  # Inside a member's data.
        (24 * MEMBER + 900, None, 25),  # Inside its padding.
        (240 * MEMBER + 600, None, 240),
        (24 * MEMBER, 100 * MEMBER, 24),
        (24 * MEMBER, 28 * MEMBER, 24),  # One page.
        (64 * MEMBER, 128 * MEMBER, 64),  # One part of a download in parts.
        (24 * MEMBER + 600, 99 * MEMBER + 600, 24),
    ],
)
def test_a_tar_gives_its_sound_samples_and_then_an_error(tmp_path, start, end, sound):
    data = zeroed(archive(256), start, end)
    got = before_the_error(hr.read_webdataset(saved(tmp_path / "a.tar", data)))
    assert [sample["bin"] for sample in got] == list(map(content, range(sound)))


def test_a_tar_that_was_compressed_unfinished_is_an_error_too(tmp_path):
    data = gzip.compress(zeroed(archive(256), 24 * MEMBER + 600))
    got = before_the_error(hr.read_webdataset(saved(tmp_path / "a.tgz", data)))
    assert [sample["bin"] for sample in got] == list(map(content, range(24)))


def test_a_tar_of_nothing_but_zeros_is_not_an_empty_one(tmp_path):
    paths = [saved(tmp_path / "a.tar", archive(3)), saved(tmp_path / "b.tar", archive(0))]
    assert len(list(hr.read_webdataset(paths))) == 3
    saved(paths[1], bytes(1 << 20))
    assert len(before_the_error(hr.read_webdataset(paths))) == 3


def test_zeros_that_begin_in_the_last_caption_fail_its_sample(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"A cat on" + bytes(6))
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.add(tmp_path / "a.txt", "a.txt")
    assert before_the_error(hr.read_webdataset(tmp_path / "a.tar")) == []


def gnu_tar(folder, count, factor, tail=b""):
    names = [saved(folder / f"{i:03}.bin", content(i) + tail).name for i in range(count)]
    command = ["tar", "-b", str(factor), "-cf", "-", *names]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout


@pytest.mark.parametrize("factor", [1, 3, 10, 20, 33, 40, 64, 100, 126, 128, 512, 2048])
def test_the_padding_of_any_blocking_factor_is_read(tmp_path, factor):
    for count in (1, 9, 10, 63):
        data = gnu_tar(tmp_path, count, factor)
        for stored in (data, gzip.compress(data)):
            assert len(list(hr.read_webdataset(saved(tmp_path / "a", stored)))) == count


def test_joined_archives_are_read_and_resumed_whatever_their_padding(tmp_path):
    parts = [gnu_tar(tmp_path, 2, 1), archive(1500, 100), archive(0), gnu_tar(tmp_path, 5, 128)]
    dataset = hr.read_webdataset(saved(tmp_path / "a.tar", b"".join(parts * 2)))
    keys = [sample["__key__"] for sample in dataset]
    assert len(keys) == 2 * 1507

    iterator, resumed = iter(dataset), iter(dataset)
    for _ in range(1400):
        next(iterator)
    resumed.load_state_dict(iterator.state_dict())
    assert [sample["__key__"] for sample in resumed] == keys[1400:]


@pytest.mark.parametrize("tail", [b"", bytes(32)], ids=["text", "zeros"])
@pytest.mark.parametrize("factor", [2, 4, 8, 10, 16, 50, 64, 2048])
def test_an_unusual_factor_is_read_between_other_archives(tmp_path, factor, tail):
    for count in (1, 12, 20):
        parts = [archive(30, 100), gnu_tar(tmp_path, count, factor, tail), archive(3, 200)]
        if (len(parts[0]) + len(parts[1])) % 4096 == 0:  # It would end where a hole could.
            parts.insert(0, gnu_tar(tmp_path, 1, 1))
        path = saved(tmp_path / "a.tar", b"".join(parts))
        with tarfile.open(path, ignore_zeros=True) as reference:
            assert len(list(hr.read_webdataset(path))) == len(reference.getnames())


@pytest.mark.parametrize("factor", [2, 4, 8, 10, 16])
def test_a_small_factor_is_read_after_a_member_that_ends_with_zeros(tmp_path, factor):
    data = gnu_tar(tmp_path, 12, factor, bytes(32))
    assert len(list(hr.read_webdataset(saved(tmp_path / "a.tar", data)))) == 12


@pytest.mark.parametrize("count", [1, 5, 10, 11])
def test_archives_that_tar_has_concatenated_are_read(tmp_path, count):
    paths = saved(tmp_path / "a.tar", archive(9)), saved(tmp_path / "b.tar", archive(count, 9))
    subprocess.run(["tar", "-Af", *paths], check=True)
    assert len(list(hr.read_webdataset(paths[0]))) == 9 + count


TEXTS = {
    "text": (hr.read_text, "", "row {}\n", lambda row: int(row["text"][4:])),
    "csv": (hr.read_csv, "n,text\n", "{},words\n", lambda row: row["n"]),
    "jsonl": (hr.read_jsonl, "", '{{"n": {}}}\n', lambda row: row["n"]),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("sound", "hole"), [(24, None), (70_000, None), (99_999, None), (24, 512)])
@pytest.mark.parametrize("kind", TEXTS)
def test_text_gives_its_sound_rows_and_then_an_error(tmp_path, kind, sound, hole, encoding):
    read, header, line, number = TEXTS[kind]
    lines = [line.format(i) for i in range(100_000)]
    start = len((header + "".join(lines[:sound]) + lines[sound][:3]).encode(encoding))
    data = zeroed((header + "".join(lines)).encode(encoding), start, hole and start + hole)
    dataset = read(saved(tmp_path / "a", data))
    (batch,) = dataset.ignore_errors().batch(100_000)
    assert set(map(len, batch.values())) == {sound}
    match = f"zeros.* from line {sound + 1 + bool(header)},"
    assert number(before_the_error(dataset.skip(sound - 1), match)[0]) == sound - 1


def test_fields_that_are_padded_with_nuls_are_text(tmp_path):
    lines = ["a".ljust(255, "\0")] * 50
    path = saved(tmp_path / "a.txt", "".join(line + "\n" for line in lines).encode())
    assert [row["text"] for row in hr.read_text(path)] == lines


def test_zeros_after_a_whole_gzip_member_are_only_a_blocks_padding(tmp_path):
    member = gzip.compress(b"a\nb\n")
    assert len(list(hr.read_text(saved(tmp_path / "a.gz", member.ljust(10240, b"\0") * 2)))) == 4
    unfinished = hr.read_text(saved(tmp_path / "b.gz", member + bytes(100_001)))
    assert len(before_the_error(unfinished)) == 2


@pytest.mark.parametrize("into_record", [0, 20])
def test_tfrecords_end_with_an_error(tmp_path, into_record):
    start = len(frame([content(0)])) * 24 + into_record
    data = zeroed(frame(list(map(content, range(256)))), start)
    got = before_the_error(hr.read_tfrecord(saved(tmp_path / "a", data)), "checksum")
    assert [row["record"] for row in got] == list(map(content, range(24)))


@pytest.mark.parametrize("new", [pa.ipc.new_stream, pa.ipc.new_file])
@pytest.mark.parametrize("sound", [3, 8, 9])
def test_an_arrow_batch_that_runs_into_zeros_is_withheld(tmp_path, new, sound):
    out, ends = pa.BufferOutputStream(), []
    with new(out, pa.schema({"n": pa.int64()})) as writer:
        for i in range(10):
            writer.write(pa.record_batch({"n": [i + 1] * 100}))
            ends.append(out.tell())
    data = out.getvalue().to_pybytes()
    if new is pa.ipc.new_stream:
        data = zeroed(data, ends[sound] - 400)
    else:  # A file's footer must be there, and says nothing of its last batch's data.
        sound = min(sound, 8)
        data = zeroed(data, ends[sound] - 400, ends[sound] + 400)
    got = before_the_error(hr.read_arrow(saved(tmp_path / "a", data)))
    assert [row["n"] for row in got] == [i + 1 for i in range(sound) for _ in range(100)]


@pytest.mark.parametrize(
    ("name", "match"),
    [
        ("b.txt.part", "unfinished"),
        ("b.txt.gz.crdownload", "unfinished"),
        ("a.txt.aria2", "unfinished"),
        ("b.txt.lz4", "Unpack"),
        ("b.TXT.zip", "Unpack"),
    ],
)
def test_a_folder_does_not_pass_over_data_that_it_cannot_read(tmp_path, name, match):
    for harmless in ("a.txt", "a.txt.zip", "a.txt.md5", "images.zip", "README.md"):
        saved(tmp_path / harmless, b"a\n")
    assert list(hr.read_text(tmp_path)) == [{"text": "a"}]
    saved(tmp_path / name, b"b\n")
    with pytest.raises(hr.PlanError, match=match):
        hr.read_text(tmp_path)
    assert list(hr.read_text(tmp_path / "*.txt")) == [{"text": "a"}]


def test_a_folder_may_hold_a_file_in_a_second_packing(tmp_path):
    saved(tmp_path / "a.txt.gz", gzip.compress(b"a\n"))
    saved(tmp_path / "a.txt.zip", b"PK")
    assert list(hr.read_text(tmp_path)) == [{"text": "a"}]
