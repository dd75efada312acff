"""read_megatron: documents by index, the ways to name them, and damaged or mismatched files."""

import itertools
import random
import struct

import numpy as np
import pytest
from support.megatron_files import CODES, write

import headrace as hr

DOCUMENTS = [[[1, 2], [3]], [], [[4]], [[], [5, 6, 7]], [[8, 9]]]
JOINED = [[1, 2, 3], [], [4], [5, 6, 7], [8, 9]]
LENGTHS_AT, STARTS_AT, FIRSTS_AT = 34, 34 + 6 * 4, 34 + 6 * 12


def documents(dataset):
    return [row["tokens"].tolist() for row in dataset]


def overwrite(path, at, data):
    stored = path.read_bytes()
    path.write_bytes(stored[:at] + data + stored[at + len(data) :])


@pytest.fixture
def prefix(tmp_path):
    return write(tmp_path / "a", DOCUMENTS)


@pytest.mark.parametrize("dtype", CODES)
def test_a_document_is_its_sequences_end_to_end_in_every_dtype(tmp_path, dtype):
    rows = hr.read_megatron(write(tmp_path / "a.v1", DOCUMENTS, dtype))
    assert len(rows) == 5 and documents(rows) == JOINED
    assert next(iter(rows))["tokens"].dtype == dtype


def test_any_order_and_any_share_give_the_documents_of_those_numbers(tmp_path):
    r, expected = random.Random(0), []
    for name, dtype in (("a", "uint16"), ("b", "int32"), ("c", "uint16")):
        sizes = [r.choices([0, 1, 7, 3000], [2, 9, 9, 1], k=r.randint(0, 3)) for _ in range(150)]
        written = [[r.choices(range(60_000), k=n) for n in document] for document in sizes]
        write(tmp_path / name, written, dtype, loose=[[1], [2, 3]])
        expected += [list(itertools.chain(*document)) for document in written] + [[1], [2, 3]]
    rows, numbers = hr.read_megatron(tmp_path), hr.Dataset.range(len(expected))
    for choose in (
        lambda d: d,
        lambda d: d.shuffle(seed=1),
        lambda d: d.shuffle(seed=2).split_by_rank(2, 3).skip(5),
    ):
        assert documents(choose(rows)) == [expected[n] for n in choose(numbers)]
    assert sorted(documents(hr.read_megatron(tmp_path, shuffle_files=True))) == sorted(expected)
    packed = documents(rows.pack("tokens", sum(map(len, expected)), segments=False))
    assert packed == [list(itertools.chain(*expected))]


def test_the_variants_that_other_programs_write(tmp_path):
    sequences = [[1, 2], [3]]
    assert documents(hr.read_megatron(write(tmp_path / "m", DOCUMENTS, modes=True))) == JOINED
    assert documents(hr.read_megatron(write(tmp_path / "e", [[], [], [[1]]]))) == [[], [], [1]]
    assert documents(hr.read_megatron(write(tmp_path / "none", []))) == []

    index = write(tmp_path / "fairseq", [], loose=sequences).with_suffix(".idx")
    assert documents(hr.read_megatron(index)) == sequences
    index.write_bytes(index.read_bytes()[:26] + index.read_bytes()[34:-8])
    assert documents(hr.read_megatron(index)) == sequences

    index = write(tmp_path / "neox", DOCUMENTS, "float32").with_suffix(".idx")
    overwrite(index, 17, b"\6")
    assert documents(hr.read_megatron(index)) == JOINED


def test_the_ways_to_name_datasets(tmp_path, prefix):
    other = write(tmp_path / "b", [[[10]]])
    (tmp_path / "notes.txt").write_text("How these were made")
    for paths in (
        [prefix, other],
        [f"{prefix}.bin", f"{other}.idx"],
        sorted(tmp_path.glob("?.*")),
        *(tmp_path / pattern for pattern in ("", "*", "*.bin", "*.idx", "{a,b}")),
    ):
        assert documents(hr.read_megatron(paths)) == [*JOINED, [10]], paths
    assert documents(hr.read_megatron([other, other, tmp_path])) == [[10], [10], *JOINED, [10]]


@pytest.mark.parametrize("lost", [".bin", ".idx"])
def test_a_file_without_its_other_half_is_never_passed_over(tmp_path, prefix, lost):
    write(tmp_path / "b", DOCUMENTS).with_suffix(lost).unlink()
    with pytest.raises(hr.PlanError, match=rf"b\{lost} does not exist"):
        hr.read_megatron([prefix, tmp_path / "b"])
    for paths in (tmp_path, tmp_path / "*"):
        with pytest.raises(hr.PlanError, match=rf"has no b\{lost} beside it"):
            hr.read_megatron(paths)


@pytest.mark.parametrize(
    ("suffix", "change", "message"),
    [
        (".bin", lambda data: data[:-2], "describes 18 bytes of tokens, but there are 16"),
        (".bin", lambda data: data * 2, "come from different runs"),
        (".idx", lambda data: b"", "cut short"),
        (".idx", lambda data: data[:30], "cut short"),
        (".idx", lambda data: data[:-1], "cut short"),
        (".idx", lambda data: data + b"\n", "1 bytes more than its header describes"),
        (".idx", lambda data: bytes(len(data)), "zeros"),
        (".idx", lambda data: data[:-8] + bytes(8), "zeros"),
        (".idx", lambda data: b"version https://git-lfs.github.com/spec/v1", "not an index"),
        (".idx", lambda data: b"TNTIDX\0\0" + data[9:], "old layout"),
        (".idx", lambda data: data[:9] + b"\2" + data[10:], "version 2"),
        (".idx", lambda data: data[:17] + b"\x63" + data[18:], "99 is not the code of a dtype"),
        (".idx", lambda data: data[:18] + b"\xff" * 16 + data[34:], "cut short"),
    ],
)
def test_a_dataset_that_cannot_be_trusted_fails_as_one_record(prefix, suffix, change, message):
    path, good = prefix.with_suffix(suffix), write(prefix.with_name("b"), [[[10]]])
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(hr.DataError, match=rf"a\.bin: its index, a\.idx: .*{message}"):
        hr.read_megatron(prefix)
    with pytest.raises(hr.DataError, match=message):
        list(hr.read_megatron([prefix, good]))
    assert documents(hr.read_megatron([prefix, good]).ignore_errors()) == [[10]]


@pytest.mark.parametrize(
    ("at", "value", "lost", "message"),
    [
        (LENGTHS_AT + 2 * 4, struct.pack("<i", 2), [2], "of 2 tokens the bytes from 6 to 8"),
        (LENGTHS_AT, struct.pack("<i", -1), [0], "of -1 tokens"),
        (STARTS_AT + 2 * 8, struct.pack("<q", 2**62), [0, 2], "the bytes from 4 to"),
        (FIRSTS_AT + 3 * 8, struct.pack("<q", 99), [2, 3], "out of order"),
        (FIRSTS_AT + 2 * 8, bytes(16), [1, 2, 3], "zeros"),
    ],
)
def test_a_damaged_entry_fails_only_the_documents_that_need_it(prefix, at, value, lost, message):
    overwrite(prefix.with_suffix(".idx"), at, value)
    with pytest.raises(hr.DataError, match=rf"a\.bin, record {lost[0]}: .*{message}"):
        list(hr.read_megatron(prefix))
    kept = [document for n, document in enumerate(JOINED) if n not in lost]
    assert documents(hr.read_megatron(prefix).ignore_errors()) == kept


def test_max_record_bytes_bounds_a_document(tmp_path):
    rows = hr.read_megatron(write(tmp_path / "a", [[[1] * 60], [[2] * 40]]), max_record_bytes=100)
    with pytest.raises(hr.DataError, match="raise max_record_bytes"):
        list(rows)
    assert documents(rows.ignore_errors()) == [[2] * 40]


def test_an_index_far_larger_than_memory_is_read_only_where_it_is_needed(tmp_path):
    count = 2**32  # Empty sequences in a sparse file, but for the last.
    with open(tmp_path / "a.idx", "wb") as index:
        index.write(struct.pack("<9sQBQQ", b"MMIDIDX", 1, 8, count, 1))
        index.seek(34 + 4 * (count - 1))
        index.write(struct.pack("<i", 3))
        index.truncate(34 + 12 * count + 8)
    np.array([7, 8, 9], "uint16").tofile(tmp_path / "a.bin")
    rows = hr.read_megatron(tmp_path / "a").with_options(memory_limit="16MiB")
    assert len(rows) == count
    assert documents(rows.skip(count - 2)) == [[], [7, 8, 9]]
    assert documents(rows.shuffle(seed=0).take(3)) == [[], [], []]


def test_a_state_and_a_cache_notice_another_index_of_the_same_tokens(tmp_path, prefix):
    state = iter(hr.read_megatron(prefix)).state_dict()
    assert documents(hr.read_megatron(prefix).cache(tmp_path / "cache")) == JOINED
    overwrite(prefix.with_suffix(".idx"), FIRSTS_AT + 8, struct.pack("<q", 1))
    with pytest.raises(hr.StateError, match=r"a\.idx|contents"):
        iter(hr.read_megatron(prefix)).load_state_dict(state)
    assert documents(hr.read_megatron(prefix).cache(tmp_path / "cache"))[:2] == [[1, 2], [3]]
