"""A flipped bit, in files whose checksum covers many records."""

import gzip
import io
import logging
import warnings
import zlib

import numpy as np
import pyarrow as pa
import pytest
from support.alone import run_alone
from support.tfrecords import frame
from test_unfinished_downloads import archive, before_the_error, saved

import headrace as hr

ROWS = 3000


def flipped(data, near):
    at = data.index(near)
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def npz(save, **arrays):
    out = io.BytesIO()
    save(out, **arrays)
    return out.getvalue()


@pytest.mark.parametrize(
    "read",
    [
        hr.read_npy,
        lambda path: hr.read_npy(path).shuffle(),
        lambda path: hr.read_npy(path).skip(ROWS - 1),
        lambda path: hr.read_npy(path, shuffle_files=True),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_no_row_of_a_damaged_npz_member_is_given(tmp_path, read, order):
    x = np.arange(ROWS * 2).reshape((ROWS, 2), order=order)
    data = npz(np.savez, x=x, y=np.ones(ROWS))
    path = saved(tmp_path / "a.npz", flipped(data, np.int64(1234).tobytes()))
    with pytest.raises(Exception, match="CRC"):
        np.load(path)["x"]
    assert before_the_error(read(path), r'a\.npz.*"x" fails its CRC') == []
    assert len(list(hr.read_npy(path, "y"))) == ROWS


def test_an_npz_member_is_checked_once(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.zeros((1000, 8192), np.uint8))
    read_bytes = run_alone(f"""
        def count():
            with open("/proc/self/io") as counts:
                return int(counts.read().split()[1])
        dataset = hr.read_npy("{tmp_path}/a.npz").shuffle().take(20)
        before = count()
        for _ in range(3):
            assert len(list(dataset)) == 20
        print(count() - before)
    """)
    assert 1 <= int(read_bytes[0]) / (1000 * 8192) < 2


def stored_gzip(data):
    """Return gzip that a flipped bit changes in one place, and nowhere else."""
    return gzip.compress(data, compresslevel=0, mtime=0)


def lines(line="row {}\n"):
    return "".join(map(line.format, range(100_000))).encode()


def arrow_stream():
    out = pa.BufferOutputStream()
    with pa.ipc.new_stream(out, pa.schema({"n": pa.int64()})) as writer:
        writer.write_table(pa.table({"n": range(ROWS)}), 100)
    return out.getvalue().to_pybytes()


def compressed_npz():
    x = np.random.default_rng(0).integers(0, 256, (ROWS, 1000), np.uint8)  # Deflate stores these.
    return flipped(npz(np.savez_compressed, x=x), x[100, :20].tobytes())


def zstd_with_a_wrong_checksum(data):
    """Return a frame of stored blocks, the last of which is empty."""
    parts = [data[at : at + 100_000] for at in range(0, len(data), 100_000)]
    blocks = b"".join((len(part) << 3).to_bytes(3, "little") + part for part in parts)
    return b"\x28\xb5\x2f\xfd\x04\x40" + blocks + b"\1\0\0" + bytes(4)


DAMAGED = {
    "text": (hr.read_text, lambda: flipped(stored_gzip(lines()), b"w 17\n")),
    "csv": (hr.read_csv, lambda: flipped(stored_gzip(b"a,b\n" + lines("{},x\n")), b"17,x")),
    "jsonl": (hr.read_jsonl, lambda: flipped(stored_gzip(lines('{{"n":{}}}\n')), b"7}")),
    "cut short": (hr.read_text, lambda: gzip.compress(lines())[:-5000]),
    "zstd": (hr.read_text, lambda: zstd_with_a_wrong_checksum(lines())),
    "tar": (hr.read_webdataset, lambda: flipped(stored_gzip(archive(200)), b"017017")),
    "tar header": (hr.read_webdataset, lambda: flipped(stored_gzip(archive(200)), b"017.bin")),
    "arrow": (hr.read_arrow, lambda: flipped(stored_gzip(arrow_stream()), b"\xd2\x04\0\0")),
    "npz": (hr.read_npy, compressed_npz),
    "tokens": (
        lambda path: hr.read_tokens(path, 100, "uint8"),
        lambda: flipped(stored_gzip(lines() * 2), b"w 17\n"),
    ),
}


@pytest.mark.parametrize("kind", DAMAGED)
def test_the_log_of_a_skip_names_the_records_that_are_suspect(tmp_path, caplog, kind):
    read, make = DAMAGED[kind]
    dataset = read(saved(tmp_path / "a", make())).ignore_errors()
    with caplog.at_level(logging.INFO, "headrace"):
        given = sum(len(next(iter(batch.values()))) for batch in dataset.batch(10_000))
    assert given > 0
    assert f"records 0 to {given - 1}, which come before this error, are suspect" in caplog.text


def test_tfrecords_vouch_for_themselves(tmp_path):
    data = zlib.compress(frame([b"%d" % i for i in range(ROWS)]))[:-20]
    with pytest.raises(hr.DataError, match="cut short") as raised:
        list(hr.read_tfrecord(saved(tmp_path / "a", data)))
    assert "suspect" not in str(raised.value)


def batches(folder):
    return hr.read_text(folder / "data").ignore_errors().batch(1000)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    saved(tmp_path / "data/a.txt.gz", DAMAGED["text"][1]())
    saved(tmp_path / "data/b.txt", b"last\n")
    return tmp_path


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("on_disk", [False, True])
def test_no_cache_keeps_suspect_records(folder, on_disk, shuffled):
    dataset = batches(folder).cache(folder / "cache" if on_disk else None)
    dataset = dataset.shuffle() if shuffled else dataset
    for _ in range(2):
        with pytest.warns(hr.PipelineWarning, match=r"nothing is kept.*a\.txt\.gz"):
            assert sum(len(batch["text"]) for batch in dataset) == 100_001
        assert dataset.stats()["skipped"] == 1  # So the file was read again.
        assert list(folder.glob("cache/*/*.arrow")) == []


def test_segments_of_an_earlier_pass_are_withdrawn(folder):
    def cached():
        dataset = hr.read_text(folder / "data").batch(1000).cache(folder / "cache")
        return dataset.with_options(optimize=False)

    assert len(list(cached().take(3))) == 3
    assert list(folder.glob("cache/*/*.arrow"))
    with warnings.catch_warnings(action="ignore"), pytest.raises(hr.DataError, match="0 to 99999"):
        list(cached())
    assert list(folder.glob("cache/*/*.arrow")) == []


def test_a_rank_that_never_meets_the_error_is_told_too(folder):
    dataset = hr.read_text(folder / "data").split_by_rank(0, 2).batch(1000).cache(folder / "cache")
    with pytest.warns(hr.PipelineWarning) as caught:
        list(dataset)
    assert any("0 to 99999" in str(warning.message) for warning in caught)
    assert list(folder.glob("cache/*/*.arrow")) == []
