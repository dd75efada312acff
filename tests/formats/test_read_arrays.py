"""read_npy and read_tokens, beside NumPy."""

import gzip
import os
import re

import numpy as np
import pytest

import headrace as hr


def order(n):
    return np.array(list(hr.Dataset.range(n).shuffle(seed=1)))


def whole(dataset):
    (batch,) = dataset.batch(10**7)
    return batch


def same(got, wanted):
    np.testing.assert_array_equal(got, wanted, strict=True)


def saved(path, array):
    np.save(path, array)
    return path


NUMBERS = [
    "?",
    "i1",
    "u1",
    "i2",
    "u2",
    "i4",
    "u4",
    "i8",
    "u8",
    "f2",
    "f4",
    "f8",
    "M8[ns]",
    "m8[us]",
]


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("byte_order", ["<", ">"])
def test_numbers_in_any_byte_order_and_layout(tmp_path, byte_order, layout):
    for code in NUMBERS:
        array = (np.arange(70 * 24).reshape(70, 2, 3, 4) % 97).astype(code)
        stored = array.astype(byte_order + code, order=layout)
        dataset = hr.read_npy(saved(tmp_path / "a.npy", stored))
        same(whole(dataset)["value"], array)
        same(whole(dataset.shuffle(seed=1))["value"], array[order(70)])


@pytest.mark.parametrize("unit", ["Y", "M", "W", "D", "h", "m", "10ms", "3M"])
def test_times_keep_their_instants(tmp_path, unit):
    array = np.array([-4000, -1, 0, 13, np.iinfo(np.int64).min]).view(f"M8[{unit}]")
    got = whole(hr.read_npy(saved(tmp_path / "a.npy", array)))["value"]
    same(got, array.astype(got.dtype))
    same(got.astype(array.dtype), array)


def test_text_complex_numbers_and_structures(tmp_path):
    inner = [("when", ">M8[D]"), ("raw", "V2")]
    fields = [
        ("名", ">U5"),
        ("s", "S4", (2,)),
        ("z", ">c8"),
        ("in", inner),
        (("title", "v"), "f4", 3),
    ]
    array = np.zeros(3, np.dtype(fields, align=True))
    array["名"], array["z"], array["v"] = ["", "a\0b", "héé𝄞!"], [1 + 2j, 3, -1j], np.eye(3)
    array["s"], array["in"] = [b"x", b"\0yz!"], (np.datetime64("2024-02-29"), b"\1\0")
    with pytest.warns(UserWarning, match="format 3.0"):
        got = whole(hr.read_npy(saved(tmp_path / "a.npy", array)))["value"]
    assert got["名"].tolist() == array["名"].tolist()
    assert got["s"].tolist() == array["s"].tolist()
    assert got["in"]["raw"].tolist() == [b"\1\0"] * 3
    same(got["in"]["when"], array["in"]["when"].astype("M8[D]"))
    same(got["z"], np.float32([[1, 2], [3, 0], [0, -1]]))
    same(got["v"], array["v"])


def test_scalars_and_empty_arrays(tmp_path):
    assert list(hr.read_npy(saved(tmp_path / "a.npy", np.int8(3)))) == [{"value": 3}]
    assert list(hr.read_npy(saved(tmp_path / "b.npy", np.zeros((0, 4))))) == []
    assert whole(hr.read_npy(saved(tmp_path / "c.npy", np.zeros((2, 0)))))["value"].shape == (2, 0)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_a_column_for_each_array(tmp_path, save):
    n, path = 100_000, tmp_path / "a.npz"
    x = np.asfortranarray(np.arange(n * 3, dtype=np.int32).reshape(n, 3))
    save(path, x=x, y=np.arange(n), names=np.array([None, "a"]), few=np.arange(2))
    dataset = hr.read_npy(path, columns=["y", "x"])
    got = whole(dataset.shuffle(seed=1))
    assert (len(dataset), list(got)) == (n, ["y", "x"])
    same(got["x"], x[got["y"]])
    same(np.sort(got["y"]), np.arange(n))
    with pytest.raises(hr.PlanError, match='"x" has 100000, "few" has 2.*columns='):
        hr.read_npy(path, columns=["x", "few"])
    with pytest.raises(hr.DataError, match='"names", it holds Python objects'):
        hr.read_npy(path)


def test_files_that_differ_are_widened_and_shuffled_as_one(tmp_path):
    array = np.arange(600).reshape(100, 6)
    for i, (code, layout) in enumerate([("i2", "C"), (">i4", "F"), ("i2", "C"), ("i8", "F")]):
        np.save(tmp_path / f"{i}.npy", array[25 * i : 25 * i + 25].astype(code, order=layout))
    same(whole(hr.read_npy(tmp_path).shuffle(seed=1))["value"], array[order(100)])
    same(whole(hr.read_npy(tmp_path, cycle_length=4))["value"][:4], array[::25])


def test_a_shuffle_of_a_terabyte_reads_only_its_rows(tmp_path):
    path = tmp_path / "sparse.bin"
    path.touch()
    os.truncate(path, 2**40)
    dataset = hr.read_tokens(path, 1024, "uint16")
    assert len(dataset) == 2**29
    shuffled = dataset.shuffle().take(16)
    same(whole(shuffled)["tokens"], np.zeros((16, 1024), np.uint16))


@pytest.mark.parametrize("kind", ["npy", "npz", "compressed", "gz"])
def test_a_file_cut_anywhere_is_an_error(tmp_path, kind):
    path = tmp_path / "a.npy"
    with path.open("wb") as file:
        {"npz": np.savez, "compressed": np.savez_compressed}.get(kind, np.save)(file, np.arange(9))
    data = gzip.compress(path.read_bytes()) if kind == "gz" else path.read_bytes()
    for size in range(0, len(data), 3):
        path.write_bytes(data[:size])
        with pytest.raises(hr.DataError, match=r"a\.npy.*cut short"):
            list(hr.read_npy(path))


def test_a_file_that_shrinks_while_it_is_read_is_an_error(tmp_path):
    path = saved(tmp_path / "a.npy", np.zeros((2000, 1024)))
    batches = iter(hr.read_npy(path).shuffle().batch(8).with_options(optimize=False))
    next(batches)
    os.truncate(path, 4096)
    with pytest.raises(hr.DataError, match=r"a\.npy, record \d+: the file is cut short"):
        list(batches)


def test_what_cannot_be_read_is_named(tmp_path):
    path = tmp_path / "a.npy"
    with pytest.raises(hr.DataError, match="Python objects"):
        hr.read_npy(saved(path, np.array([[1], [2, 3]], object)))
    with pytest.raises(hr.DataError, match=r"dtype <m8\[Y\]"):
        hr.read_npy(saved(path, np.zeros(2, "m8[Y]")))
    with pytest.raises(hr.DataError, match="raise max_record_bytes"):
        list(hr.read_npy(saved(path, np.zeros((2, 100))), max_record_bytes=799))
    assert len(list(hr.read_npy(path, max_record_bytes=800))) == 2
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(hr.DataError, match="called twice"):
        hr.read_npy(path)


@pytest.mark.parametrize("dtype", ["uint16", np.int32, ">u2"])
@pytest.mark.parametrize("form", ["flat", "npy", "gz", "header"])
@pytest.mark.filterwarnings("ignore:read_tokens.*left out")
def test_tokens_are_cut_into_whole_sequences_of_each_file(tmp_path, form, dtype):
    tokens = np.arange(1000).astype(dtype)
    for i, part in enumerate([tokens[:505], tokens[505:510], tokens[510:]]):
        path, data = tmp_path / f"{i}.bin", part.tobytes()
        path.write_bytes({"gz": gzip.compress(data), "header": b"abc" + data}.get(form, data))
        if form == "npy":
            saved(tmp_path / "a.npy", part).rename(path)
    dataset = hr.read_tokens(tmp_path, 10, dtype, header_bytes=3 if form == "header" else None)
    wanted = np.r_[:500, 510:1000].reshape(-1, 10).astype(tokens.dtype.name)
    same(whole(dataset)["tokens"], wanted)
    same(whole(dataset.shuffle(seed=1))["tokens"], wanted[order(99)])


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ([1000, 3, 9], r"2 of 3 files, such as \S*/1.bin, have fewer than seq_len=10"),
        ([19, 15], "14 of 34 tokens are left out"),
        ([1009, 0], None),
    ],
)
def test_a_notable_loss_of_tokens_is_a_warning(tmp_path, recwarn, sizes, words):
    for i, size in enumerate(sizes):
        (tmp_path / f"{i}.bin").write_bytes(bytes(2 * size))
    assert len(list(hr.read_tokens(tmp_path, 10, "uint16"))) == sum(n // 10 for n in sizes)
    assert [bool(re.search(words, str(w.message))) for w in recwarn] == [True] * bool(words)


def test_mistakes_about_tokens_are_named(tmp_path):
    path = tmp_path / "a.bin"
    path.write_bytes(bytes(6))
    with pytest.raises(hr.DataError, match="inside a token of 4 bytes"):
        hr.read_tokens(path, 1, "int32")
    with pytest.warns(hr.PipelineWarning, match="seq_len=4"):
        assert list(hr.read_tokens(path, 4, "uint16")) == []
    for arguments, words in [((0, "uint16"), "seq_len is 0"), ((1, "string"), "dtype is")]:
        with pytest.raises(hr.PlanError, match=words):
            hr.read_tokens(path, *arguments)
    with pytest.raises(hr.PlanError, match="NumPy array of int64"):
        hr.read_tokens(saved(tmp_path / "a.npy", np.arange(8)), 2, "uint16")
    np.int32([20240520] + [0] * 300).tofile(path)
    with pytest.raises(hr.PlanError, match="header_bytes=1024"):
        hr.read_tokens(path, 2, "uint16")
