"""One record that is too large for memory_limit is refused before its memory is taken."""

import gzip
import io
import tarfile

import numpy as np
import pytest
from support.alone import run_alone
from support.tfrecords import checked
from test_unfinished_downloads import saved

import headrace as hr

MIB = 1 << 20


def gzipped(start, unit=b"x", mebibytes=1500):
    return gzip.compress(start) + gzip.compress(unit * (MIB // len(unit))) * mebibytes


def long_zstd(mebibytes):
    """Return one frame of long lines, with the window of `zstd --long=31`."""
    line = ((128 << 10) << 3 | 2).to_bytes(3, "little") + b"x" + b"\x08\0\0\n"
    return b"\x28\xb5\x2f\xfd\0" + bytes([21 << 3]) + line * (8 * mebibytes) + b"\1\0\0"


def tar_header(name, size):
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf()


def npy_header(shape):
    out = io.BytesIO()
    header = {"descr": "|u1", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(out, header)
    return out.getvalue()


def test_a_huge_record_is_refused_within_the_limit(tmp_path):
    size, tar = 900 * MIB, tar_header("a.bin", 900 * MIB)
    tfrecord = checked(size.to_bytes(8, "little"))
    cases = [
        ("read_text", gzipped(b""), "MemoryLimitError"),
        ("read_jsonl", gzipped(b'{"a": "b"}\n{"a": "'), "MemoryLimitError"),
        ("read_jsonl", gzipped(b'{"a": "'), "PlanError"),
        ("read_csv", gzipped(b'a,b\n1,x\n2,"', b"3,y\n"), "MemoryLimitError"),
        ("read_csv", gzipped(b'a,"', b"3,y\n"), "PlanError"),
        ("read_csv", gzipped(b"", b"a,"), "PlanError"),
        ("read_tfrecord", gzipped(tfrecord), "MemoryLimitError"),
        ("read_npy", gzipped(npy_header((1, size))), "MemoryLimitError"),
        ("read_tfrecord", tfrecord, "MemoryLimitError"),
        ("read_webdataset", tar, "MemoryLimitError"),
        ("read_npy", npy_header((1, size)), "MemoryLimitError"),
    ]
    for i, (read, data, _) in enumerate(cases):
        with open(saved(tmp_path / str(i), data), "ab") as file:
            if not data.startswith(b"\x1f\x8b"):
                file.truncate(len(data) + size + 1024 * (read == "read_webdataset"))
    *errors, peak = run_alone(f"""
        def memory(name):
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) for line in status if line.startswith(name))
        list(Dataset.range(1))
        idle = memory("VmRSS")
        for i, read in enumerate({[read for read, _, _ in cases]}):
            try:
                many = {{"cycle_length": 8}} if read == "read_text" else {{}}
                dataset = getattr(hr, read)([f"{tmp_path}/{{i}}"] * (8 if many else 1), **many)
                list(dataset.ignore_errors().with_options(memory_limit="256MiB"))
            except hr.Error as error:
                print(type(error).__name__)
        print(memory("VmHWM") - idle)
    """)
    assert errors == [error for _, _, error in cases]
    assert int(peak) << 10 < 1.25 * 256 * MIB


def test_a_quarter_of_the_limit_is_read(tmp_path):
    path = saved(tmp_path / "a.gz", gzipped(b"", mebibytes=20))
    (row,) = hr.read_text(path).with_options(memory_limit="80MiB")
    assert len(row["text"]) == 20 * MIB
    with pytest.raises(hr.MemoryLimitError, match=r"a\.gz.*line 1 .*79 MiB.*raise memory_limit"):
        list(hr.read_text(path).with_options(memory_limit="79MiB"))


def test_a_member_of_a_compressed_shard_is_refused_by_its_header(tmp_path):
    data = gzipped(tar_header("a.bin", 20 * MIB), mebibytes=20) + gzip.compress(bytes(1024))
    dataset = hr.read_webdataset(saved(tmp_path / "a", data)).with_options(memory_limit="32MiB")
    with pytest.raises(hr.MemoryLimitError, match='sample "a"'):
        list(dataset)
    assert dataset.stats()["peak_bytes"] < 8 * MIB


def test_the_filled_part_of_a_zstd_window_counts(tmp_path):
    def lines(mebibytes):
        dataset = hr.read_text(saved(tmp_path / "a.zst", long_zstd(mebibytes)))
        return sum(1 for _ in dataset.with_options(memory_limit="64MiB"))

    assert lines(40) == 8 * 40
    with pytest.raises(hr.MemoryLimitError, match="windows of the open files, as `zstd --long`"):
        lines(60)
