"""A fault of the host ends the pass. It is never skipped, counted or cached as bad data."""

import errno
import os

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.alone import run_alone
from support.tfrecords import frame
from test_unfinished_downloads import archive

import headrace as hr

WITHOUT_DESCRIPTORS = """
import contextlib, resource

@contextlib.contextmanager
def no_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

def outcome(attempt):
    with no_descriptors():
        try:
            return attempt()
        except hr.Error as error:
            assert "too many open files" in str(error) and "ignore_errors" not in str(error), error
            return "refused"
"""


def test_no_reader_takes_a_lack_of_descriptors_for_bad_data(tmp_path):
    table = pa.table({"n": [1, 2]})
    pq.write_table(table, tmp_path / "a.parquet")
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table)
    np.savez(tmp_path / "a.npz", n=[1, 2])
    (tmp_path / "images/cat").mkdir(parents=True)
    for name, data in {
        "a.tar": archive(2),
        "a.tfrecord": frame([b"1", b"2"]),
        "a.csv": b"n\n1\n2\n",
        "a.jsonl": b'{"n": 1}\n{"n": 2}\n',
        "images/cat/1.jpg": b"1",
        "images/cat/2.jpg": b"2",
    }.items():
        (tmp_path / name).write_bytes(data)
    printed = run_alone(
        WITHOUT_DESCRIPTORS
        + f"""
os.chdir("{tmp_path}")
list(Dataset.range(1).map(int))  # Python needs a descriptor to import what runs functions.
for read, path in [
    (hr.read_parquet, "a.parquet"), (hr.read_arrow, "a.arrow"), (hr.read_npy, "a.npz"),
    (hr.read_webdataset, "a.tar"), (hr.read_tfrecord, "a.tfrecord"), (hr.read_csv, "a.csv"),
    (hr.read_jsonl, "a.jsonl"), (hr.read_text, "a.jsonl"), (hr.read_image_folder, "images"),
]:
    list(read(path))
    cached = read(path).ignore_errors().cache()
    inner = Dataset.range(1).flat_map(lambda _: read(path)).ignore_errors()
    print(outcome(lambda: list(cached)), outcome(lambda: list(inner)), len(list(cached)))
"""
    )
    assert printed == ["refused", "refused", "2"] * 9


def test_no_shard_is_lost_under_a_low_limit_on_descriptors(tmp_path):
    for i in range(40):
        (tmp_path / f"{i:02}.tar").write_bytes(archive(3) * 200)
    printed = run_alone(f"""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        print(len(list(hr.read_webdataset("{tmp_path}", cycle_length=32).ignore_errors())))
    """)
    assert printed == ["24000"]


def test_a_restore_gives_the_element_that_the_fault_struck(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(5))
    printed = run_alone(
        WITHOUT_DESCRIPTORS
        + f"""
dataset = hr.read_npy("{tmp_path}/a.npy")
list(dataset)
iterator, resumed = iter(dataset), iter(dataset)
print(outcome(lambda: next(iterator)))
resumed.load_state_dict(iterator.state_dict())
print(len(list(resumed)))
"""
    )
    assert printed == ["refused", "5"]


def fail_at_3(x, make):
    if x == 3:
        raise make()
    return x


def os_error(code):
    return OSError(code, os.strerror(code))


def wrapped():
    error = ValueError("cannot load the image")
    error.__cause__ = os_error(errno.EIO)
    return error


@pytest.mark.parametrize(
    "make",
    [
        *(lambda code=code: os_error(code) for code in (errno.EMFILE, errno.ESTALE, errno.ENOSPC)),
        MemoryError,
        wrapped,
    ],
)
@pytest.mark.parametrize("step", ["map", "filter"])
def test_a_function_that_meets_a_fault_of_the_host_ends_the_pass(step, make):
    dataset = getattr(hr.Dataset.range(1, 6), step)(lambda x: fail_at_3(x, make))
    got = []
    with pytest.raises(type(make())):
        got.extend(dataset.ignore_errors())
    assert got == [1, 2]


def test_a_worker_process_ends_the_pass_too():
    def load(x):
        if x in (1, 3):
            raise OSError(errno.ENOENT if x == 1 else errno.EIO, "from the function")
        return x

    dataset = hr.Dataset.range(6).map(load, executor="process", num_parallel_calls=1)
    got = []
    with pytest.raises(OSError, match="from the function") as raised:
        got.extend(dataset.ignore_errors())
    assert (got, raised.value.errno) == ([0, 2], errno.EIO)


@pytest.mark.parametrize("make", [lambda: os_error(errno.ENOENT), lambda: OSError("truncated")])
def test_a_missing_or_broken_file_is_still_the_elements_fault(make):
    dataset = hr.Dataset.range(5).map(lambda x: fail_at_3(x, make))
    assert list(dataset.ignore_errors()) == [0, 1, 2, 4]
