"""Sound files that could be taken for something else."""

import csv
import json
import struct

import numpy as np
import pytest
from support.tfrecords import frame
from test_unfinished_downloads import before_the_error, saved

import headrace as hr


def megatron(folder, dtype, code, magic=b"MMIDIDX\0\0"):
    np.arange(8, dtype=dtype).tofile(folder / "x.bin")
    saved(folder / "x.idx", magic + struct.pack("<QBQQ", 1, code, 1, 2).ljust(47, b"\0"))
    return folder / "x.bin"


@pytest.mark.parametrize("magic", [b"MMIDIDX\0\0", b"TNTIDX\0\0"])
@pytest.mark.parametrize(
    ("dtype", "code", "wrong"), [("int32", 4, "uint16"), ("uint16", 8, "int16")]
)
def test_megatrons_index_settles_the_dtype(tmp_path, dtype, code, wrong, magic):
    path = megatron(tmp_path, dtype, code, magic)
    for paths, given in [(path, wrong), (tmp_path, wrong), (tmp_path / "x.*", dtype)]:
        with pytest.raises(hr.PlanError, match=f'dtype="{dtype}"'):
            hr.read_tokens(paths, 8, given)
    assert [row["tokens"].tolist() for row in hr.read_tokens(tmp_path, 8, dtype)] == [[*range(8)]]


def test_signed_tokens_may_be_read_as_unsigned(tmp_path):
    (row,) = hr.read_tokens(megatron(tmp_path, "int32", 4), 8, "uint32")
    assert row["tokens"].tolist() == [*range(8)]


def test_header_bytes_does_not_hide_a_header_that_disagrees(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(8, dtype="int32"))
    with pytest.raises(hr.PlanError, match="array of int32"):
        hr.read_tokens(tmp_path / "a.npy", 4, "uint16", header_bytes=128)
    with pytest.raises(hr.PlanError, match="header has 128 bytes"):
        hr.read_tokens(tmp_path / "a.npy", 4, "int32", header_bytes=64)
    assert len(hr.read_tokens(tmp_path / "a.npy", 4, "int32", header_bytes=128)) == 2

    llama = saved(tmp_path / "a.bin", struct.pack("<i", 20240801).ljust(1024 + 32, b"\0"))
    with pytest.raises(hr.PlanError, match='dtype="int32"'):
        hr.read_tokens(llama, 4, "uint16", header_bytes=1024)
    assert len(hr.read_tokens(llama, 4, "uint32", header_bytes=1024)) == 2


def reviews(delimiter, before):
    rows = [(i, "Fine") for i in range(before)]
    rows += [(7, '"Nice phone'), (8, "Bad"), (9, 'Its screen is 5"'), (10, "Good")]
    return "".join(f"{a}{delimiter}{b}\n" for a, b in [("id", "text"), *rows])


@pytest.mark.parametrize("before", [0, 200_000])
@pytest.mark.parametrize("delimiter", "\t,")
def test_a_table_both_with_and_without_quoting_is_refused(tmp_path, delimiter, before):
    text = reviews(delimiter, before)
    path = saved(tmp_path / "a", text.encode())
    match = f"line {before + 2}, .*3 lines.*quote=None"
    assert before_the_error(hr.read_csv(path).skip(before), match) == []

    lines = text.splitlines(keepends=True)[1 + before :]
    for quote, quoting in [(None, csv.QUOTE_NONE), ('"', csv.QUOTE_MINIMAL)]:
        expected = [row[1] for row in csv.reader(lines, delimiter=delimiter, quoting=quoting)]
        assert [row["text"] for row in hr.read_csv(path, quote=quote).skip(before)] == expected


@pytest.mark.parametrize("delimiter", "\t,")
def test_one_record_anywhere_proves_the_quoting(tmp_path, delimiter):
    texts = [f"Hello\nyou{delimiter} all", *["Fine"] * 100_000, "two\nlines"]
    with open(tmp_path / "a", "w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    (batch,) = hr.read_csv(tmp_path / "a").batch(len(texts))
    assert batch["text"].tolist() == texts


def test_one_column_is_checked_for_stray_quotes_too(tmp_path):
    path = saved(tmp_path / "a.csv", b'text\nFine\n"Nice phone\nBad\nIts screen is 5"\nGood\n')
    assert before_the_error(hr.read_csv(path), "line 3, .*quote=None") == [{"text": "Fine"}]
    assert len(list(hr.read_csv(path, quote=None))) == 5


@pytest.mark.parametrize(("delimiter", "proof"), [(",", "a, b"), (",", 'a "b"'), ("\t", 'a "b"')])
def test_a_delimiter_or_a_doubled_quote_proves_the_quoting_of_one_column(
    tmp_path, delimiter, proof
):
    texts = ["Fine", "two\nlines", proof]
    with open(tmp_path / "a", "w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([text] for text in ["text", *texts])
    assert [row["text"] for row in hr.read_csv(tmp_path / "a", delimiter=delimiter)] == texts


def test_a_quote_after_a_backslash_is_named(tmp_path):
    path = saved(tmp_path / "a.csv", b'id,text\n1,"C:\\"\n2,"say \\"hi\\" now"\n')
    assert before_the_error(hr.read_csv(path), "line 3.*backslash") == [{"id": 1, "text": "C:\\"}]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_half_a_surrogate_pair_fails_its_line(tmp_path, encoding):
    sound = ["a\U0001f600" * 3000, "\ufffd"]
    text = "\n".join(["\ufeff" + sound[0], "b\ud83d", "\ude00c", sound[1], "\ud83d"])
    dataset = hr.read_text(saved(tmp_path / "a", text.encode(encoding, "surrogatepass")))
    assert len(before_the_error(dataset, "line 2.*surrogate")) == 1
    assert [row["text"] for row in dataset.ignore_errors()] == sound


def field(number, value):
    return bytes([number << 3 | 2, len(value)]) + value


def test_a_feature_list_is_not_taken_for_an_absent_feature(tmp_path):
    seven = field(3, field(1, b"\x07"))
    context = field(1, field(1, field(1, b"label") + field(2, seven)))
    lists = field(2, field(1, field(1, b"steps") + field(2, field(1, seven))))
    path = saved(tmp_path / "a", frame([context + lists]))
    features = {"label": hr.FixedLenFeature((), "int64")}
    assert list(hr.read_tfrecord(path, features)) == [{"label": 7}]
    with pytest.raises(hr.DataError, match='"steps" is a feature list'):
        list(hr.read_tfrecord(path, {**features, "steps": hr.VarLenFeature("int64")}))


def test_a_json_column_keeps_each_value_as_it_is(tmp_path):
    values = [{"city": "Oslo"}, {"n": 1}, "12", 12, [0, "PER"]]
    lines = "".join(json.dumps({"id": 0, "x": value}) + "\n" for value in values)
    rows = hr.read_jsonl(saved(tmp_path / "a", lines.encode()), dtypes={"x": "json"})
    assert [row["x"] for row in rows] == values

    path = saved(tmp_path / "b", b'id,x\n1,"[1, ""a""]"\n2,words\n')
    got = before_the_error(hr.read_csv(path, dtypes={"x": "json"}), "line 3.*not JSON")
    assert got == [{"id": 1, "x": [1, "a"]}]


def test_images_that_a_folder_leaves_out_are_counted(tmp_path):
    (tmp_path / "cat").mkdir()
    for name in ("cat/1.jpg", "cat/2.jfif", "cat/notes.txt", "stray.png"):
        saved(tmp_path / name, b"")
    with pytest.warns(hr.PipelineWarning, match=r"2 images, such as cat/2\.jfif"):
        assert [row["path"] for row in hr.read_image_folder(tmp_path)] == ["cat/1.jpg"]
