import gzip
import json

import pyarrow as pa
import pytest

import headrace as hr


def lines(path, **arguments):
    return [row["text"] for row in hr.read_text(path, **arguments)]


def saved(tmp_path, data, name="a.txt"):
    (tmp_path / name).write_bytes(data)
    return tmp_path / name


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("a\nb\n", ["a", "b"]),
        ("a\r\nb\nc", ["a", "b", "c"]),
        ("a\rb\r", ["a", "b"]),
        ("a\rb\nc\n", ["a\rb", "c"]),
        ("\ufeffa\n\n \n", ["a", "", " "]),
        ("a\u2029b\u2028c\x85d\x0b\x0c\x00\n", ["a\u2029b\u2028c\x85d\x0b\x0c\x00"]),
        ("", []),
        ("\ufeff", []),
        ("\n", [""]),
    ],
)
def test_a_row_is_a_line(tmp_path, data, expected):
    assert lines(saved(tmp_path, data.encode())) == expected


def test_a_line_of_ten_megabytes_is_one_row(tmp_path):
    expected = ["a", "é" * 5_000_000, "b"]
    path = saved(tmp_path, "\r\n".join(expected).encode())
    assert lines(path) == expected
    with pytest.raises(hr.DataError, match=r"a\.txt.*line 2 is longer.*max_record_bytes"):
        lines(path, max_record_bytes=1 << 20)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "utf-8"])
def test_a_byte_order_mark_names_the_encoding(tmp_path, encoding):
    data = "\ufeffZoë 😀\r\n\u0a0a\ufffd\r\n".encode(encoding)
    assert lines(saved(tmp_path, data)) == ["Zoë 😀", "\u0a0a\ufffd"]
    assert lines(saved(tmp_path, gzip.compress(data))) == ["Zoë 😀", "\u0a0a\ufffd"]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "5 € für"),
        ("latin-1", "\x80 für"),
        ("ISO-8859-15", "€"),
        ("mac_roman", "für"),
        ("cp437", "für"),
        ("cp1251", "мир"),
        ("koi8-r", "мир"),
        ("cp932", "表示"),
        ("euc-jp", "表示"),
        ("gbk", "中文"),
        ("big5", "中文"),
        ("cp949", "한글"),
        ("utf-16-be", "ab für"),
        ("utf-16-le", "ab für"),
    ],
)
def test_another_encoding_is_an_error_until_it_is_named(tmp_path, encoding, text):
    path = saved(tmp_path, f"{text}\n".encode(encoding))
    with pytest.raises(hr.DataError, match=r"a\.txt.*encoding="):
        lines(path)
    assert lines(path, encoding=encoding) == [text]


def test_bytes_that_the_named_encoding_lacks_are_not_replaced(tmp_path):
    with pytest.raises(hr.DataError, match=r"line 2.*not valid cp1252"):
        lines(saved(tmp_path, b"a\n\x81\n"), encoding="cp1252")
    with pytest.raises(hr.DataError, match="cut short"):
        lines(saved(tmp_path, "abc\n".encode("utf-16")[:-1]))
    with pytest.raises(hr.PlanError, match="klingon"):
        hr.read_text(tmp_path, encoding="klingon")


def test_a_bad_line_costs_only_itself(tmp_path):
    dataset = hr.read_text(saved(tmp_path, b"a\nb\xc3\n\xa9c\nd\n")).ignore_errors()
    assert [row["text"] for row in dataset] == ["a", "d"]
    assert dataset.stats()["skipped"] == 2


READERS = {
    "read_text": (b"", b"%d\n", "text"),
    "read_jsonl": (b"", b'{"n": %d}\n', "n"),
    "read_csv": (b"Title\n\nn,note\n", b'%d,"a\n1,b"\n', "n"),
}


@pytest.mark.parametrize("compress", [gzip.compress, zstd])
@pytest.mark.parametrize("reader", READERS)
def test_all_members_are_read_and_a_cut_file_is_never_a_short_epoch(tmp_path, reader, compress):
    header, row, name = READERS[reader]
    text = header + b"".join(row % n for n in range(50_000))
    data = compress(text[:1001]) + compress(text[1001:])

    def read(data):
        batches = getattr(hr, reader)(saved(tmp_path, data)).batch(10_000)
        return [int(value) for batch in batches for value in batch[name]]

    assert read(data) == list(range(50_000))
    for end in (len(data) // 2, len(data) - 1):
        with pytest.raises(hr.DataError, match=r"a\.txt.*cut short"):
            read(data[:end])


@pytest.mark.parametrize("store", [bytes, zstd, lambda data: data.decode().encode("utf-16")])
@pytest.mark.parametrize("reader", READERS)
def test_a_state_resumes_deep_inside_a_large_file(tmp_path, reader, store):
    header, row, name = READERS[reader]
    path = saved(tmp_path, store(header + b"".join(row % n for n in range(400_000))))
    first, second = (iter(getattr(hr, reader)(path).batch(1000)) for _ in range(2))
    for _ in range(390):
        next(first)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert [int(n) for batch in second for n in batch[name]] == list(range(390_000, 400_000))


def test_a_folder_gives_its_text_files_in_order(tmp_path):
    saved(tmp_path, b"2\n", "b.TXT")
    saved(tmp_path, gzip.compress(b"1"), "a.txt.gz")
    saved(tmp_path, b"notes", "README.md")
    assert lines(tmp_path) == ["1", "2"]


def test_a_plan_names_encodings_without_pythons_help(tmp_path):
    plan = hr.read_text(saved(tmp_path, "für\n".encode())).to_json()
    latin = hr.Dataset.from_json(plan.replace('"utf-8"', '"latin-1"'))
    assert [row["text"] for row in latin] == ["fÃ¼r"]
    with pytest.raises(hr.DataError, match="not valid ascii"):
        list(hr.Dataset.from_json(plan.replace('"utf-8"', '"ascii"')))
