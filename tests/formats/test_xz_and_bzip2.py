"""Every reader that takes compressed files takes xz and bzip2."""

import bz2
import io
import lzma
import random
import tarfile

import numpy as np
import pyarrow as pa
import pytest

import headrace as hr

CODECS = pytest.mark.parametrize(("suffix", "codec"), [("xz", lzma), ("bz2", bz2)])


def tar_bytes():
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for i in range(3):
            info = tarfile.TarInfo(f"{i}.cls")
            info.size = 1
            archive.addfile(info, io.BytesIO(b"%d" % i))
    return out.getvalue()


def arrow_bytes():
    out, table = io.BytesIO(), pa.table({"x": [0, 1, 2]})
    with pa.ipc.new_stream(out, table.schema) as writer:
        writer.write(table)
    return out.getvalue()


def npy_bytes():
    np.save(out := io.BytesIO(), np.arange(3))
    return out.getvalue()


@CODECS
@pytest.mark.parametrize(
    ("name", "read", "column", "data"),
    [
        ("a.txt", hr.read_text, "text", b"0\n1\n2\n"),
        ("a.csv", hr.read_csv, "x", b"x\n0\n1\n2\n"),
        ("a.jsonl", hr.read_jsonl, "x", b'{"x":0}\n{"x":1}\n{"x":2}\n'),
        ("a.tar", hr.read_webdataset, "cls", tar_bytes()),
        ("a.arrow", hr.read_arrow, "x", arrow_bytes()),
        ("a.npy", hr.read_npy, "value", npy_bytes()),
        ("a.bin", lambda path: hr.read_tokens(path, 1, "uint8"), "tokens", bytes([0, 1, 2])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_folder_is_read_and_a_cut_is_an_error(tmp_path, suffix, codec, name, read, column, data):
    path = tmp_path / f"{name}.{suffix}"
    path.write_bytes(stored := codec.compress(data[:2]) + codec.compress(data[2:]))
    assert [int(np.squeeze(row[column])) for row in read(tmp_path)] == [0, 1, 2]
    path.write_bytes(stored[:-3])
    with pytest.raises(hr.Error, match="cut short"):
        list(read(tmp_path))


@CODECS
def test_a_long_file_resumes(tmp_path, suffix, codec):
    lines = [random.Random(i).randbytes(4).hex() * 25 for i in range(4000)]
    (path := tmp_path / f"a.txt.{suffix}").write_bytes(codec.compress("\n".join(lines).encode()))
    dataset = hr.read_text(path).batch(1000)
    first, second = iter(dataset), iter(dataset)
    head = [line for _ in range(3) for line in next(first)["text"]]
    second.load_state_dict(first.state_dict())
    assert head + [line for batch in second for line in batch["text"]] == lines
