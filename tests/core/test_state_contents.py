"""A state resumes over copies of its data, and never over other data of the same size."""

import gzip
import json
import os
import shutil

import numpy as np
import pyarrow as pa
import pytest
from support.resume import outcomes, restored

import headrace as hr
from headrace import Dataset


def started(dataset):
    """Return the state after one element, and the rest."""
    iterator = iter(dataset)
    next(iterator)
    return json.dumps(iterator.state_dict()), list(outcomes(iterator))


def write_parts(folder, count):
    folder.mkdir(exist_ok=True)
    for n in range(count):
        (folder / f"{n:05}.txt").write_text(f"{n:05}\n" * 3)
    return folder


def overwrite(path, offset, data):
    """Change some bytes, and leave the size and the time as they were."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


@pytest.mark.parametrize("count, changed", [(1, 0), (3, 1), (1500, 777)])
@pytest.mark.parametrize("read", [hr.read_text, Dataset.list_files])
def test_a_file_with_other_contents_of_the_same_size_is_named(tmp_path, read, count, changed):
    old = read(write_parts(tmp_path, count))
    state, _ = started(old)
    overwrite(tmp_path / f"{changed:05}.txt", 7, b"x")
    for dataset in (old, read(tmp_path)):
        with pytest.raises(hr.StateError, match=f'"{changed:05}.txt" has other contents'):
            restored(dataset, state)


def test_several_changed_files_are_not_blamed_on_one(tmp_path):
    state, _ = started(hr.read_text(write_parts(tmp_path, 5)))
    for name in ("00001.txt", "00003.txt"):
        overwrite(tmp_path / name, 0, b"x")
    with pytest.raises(hr.StateError, match="several have other contents"):
        restored(hr.read_text(tmp_path), state)


def test_one_value_in_the_middle_of_a_file_counts(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(1_000_000))
    state, _ = started(hr.read_npy(path).take(3))
    overwrite(path, 3_456_789, b"\xff")
    with pytest.raises(hr.StateError, match="other contents"):
        restored(hr.read_npy(path).take(3), state)


def test_touched_copied_and_rewritten_files_with_the_same_bytes_resume(tmp_path):
    old = write_parts(tmp_path / "old", 40)
    state, rest = started(hr.read_text(old, shuffle_files=True))
    new = shutil.copytree(old, tmp_path / "new", copy_function=shutil.copy)
    for path in old.iterdir():
        path.write_bytes(path.read_bytes())
        os.utime(path, ns=(1, 1))
    for folder in (old, new):
        assert list(outcomes(restored(hr.read_text(folder, shuffle_files=True), state))) == rest


def test_a_file_that_is_compressed_again_later_resumes(tmp_path):
    (path := tmp_path / "a.txt.gz").write_bytes(gzip.compress(b"a\nb\n", mtime=1))
    state, rest = started(hr.read_text(path))
    path.write_bytes(gzip.compress(b"a\nb\n", mtime=2))
    assert list(outcomes(restored(hr.read_text(path), state))) == rest


def test_only_the_first_state_reads_and_it_reads_a_bounded_sample(tmp_path):
    for n in range(2500):
        with open(tmp_path / f"{n}.bin", "wb") as file:
            file.truncate(1 << 30)
    dataset = Dataset.list_files(tmp_path)
    start = bytes_read()
    iterator = iter(dataset)
    next(iterator)
    running = bytes_read()
    iterator.state_dict()
    first = bytes_read()
    iterator.state_dict()
    assert running - start < 1 << 20
    assert 16 << 20 <= first - running < 19 << 20
    assert bytes_read() - first < 1 << 16


def test_a_state_can_be_taken_once_the_files_have_gone(tmp_path):
    folder = write_parts(tmp_path / "parts", 3)
    iterator = iter(hr.read_text(folder))
    next(iterator)
    iterator.close()
    moved = folder.rename(tmp_path / "moved")
    assert len(list(restored(hr.read_text(moved), json.dumps(iterator.state_dict())))) == 8


@pytest.mark.parametrize(
    "source", [Dataset.from_tensor_slices, lambda columns: Dataset.from_arrow(pa.table(columns))]
)
def test_arrays_count_by_their_values(source):
    def build(number=5, words=("a", "bc")):
        numbers = np.arange(10_000)
        numbers[4321] = number
        return source({"n": numbers, "w": list(words) * 5000}).take(4)

    state, rest = started(build())
    assert list(outcomes(restored(build(), state))) == rest
    for other in (build(number=6), build(words=("ab", "c"))):
        with pytest.raises(hr.StateError, match="the values of step 1, from_.* have changed"):
            restored(other, state)


def test_one_label_beside_large_images_counts_even_after_the_run_has_closed():
    images, labels = np.zeros((400, 100_000), np.uint8), np.zeros(400, np.int64)
    dataset = Dataset.from_tensor_slices((images, labels))
    with iter(dataset) as iterator:
        next(iterator)
    state = json.dumps(iterator.state_dict())
    labels[123] = 1
    with pytest.raises(hr.StateError, match="the values"):
        restored(dataset, state)


@pytest.mark.parametrize(
    "view", [lambda a: np.lib.stride_tricks.sliding_window_view(a, 300), lambda a: a[::-2]]
)
def test_a_view_counts_as_its_copy_does(view):
    def build(rows):
        return Dataset.from_tensor_slices({"x": rows}).take(3)

    numbers = np.arange(20_000)
    state, rest = started(build(view(numbers)))
    assert list(outcomes(restored(build(view(numbers).copy()), state))) == rest
    with pytest.raises(hr.StateError, match="the values"):
        restored(build(view(numbers + 1)), state)


def test_how_a_table_is_cut_and_what_lies_beneath_its_nulls_do_not_count():
    def table(hidden):
        nulls = np.arange(3000) % 7 == 3
        numbers = pa.array(np.where(nulls, hidden, np.arange(3000)), mask=nulls)
        return pa.table({"n": numbers, "text": ["x" * (n % 5) * 4000 for n in range(3000)]})

    def build(rows):
        return Dataset.from_arrow(rows).map(hr.col("n").fill_null(-1))

    state, rest = started(build(table(0)))
    recut = pa.Table.from_batches(table(9).to_batches(max_chunksize=77))
    assert list(outcomes(restored(build(recut), state))) == rest


def test_the_files_that_interleave_has_open_count(tmp_path):
    def build(folder):
        return Dataset.range(3).interleave(lambda n: hr.read_text(folder / f"{n:05}.txt"), 2)

    old = write_parts(tmp_path / "old", 3)
    state, rest = started(build(old))
    assert list(outcomes(restored(build(shutil.copytree(old, tmp_path / "new")), state))) == rest
    for text in ("other\n" * 3, "longer\n" * 3):
        (old / "00000.txt").write_text(text)
        with pytest.raises(hr.StateError, match="element 0 of range: the files of the dataset"):
            list(restored(build(old), state))
