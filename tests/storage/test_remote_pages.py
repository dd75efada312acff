"""A web page is not data, and a server that gives no version cannot keep a cache stale."""

import struct
import threading
from contextlib import nullcontext

import pytest
from web_server import ranged, serving, whole

import headrace as hr

HTML = {"Content-Type": "text/html; charset=utf-8"}
PAGE = b"\xef\xbb\xbf\n<!DOCTYPE html>\n<html><body>Sign in</body></html>".ljust(64)

READERS = {
    "a.csv": hr.read_csv,
    "a.txt": hr.read_text,
    "a.bin": lambda url: hr.read_tokens(url, 4, "uint16"),
    "download?id=1": hr.read_text,
}


@pytest.fixture
def server():
    with serving() as server:
        yield server


def texts(lines):
    return [line["text"] for line in lines]


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("give", [whole, ranged])
def test_a_sign_in_page_is_an_error(server, name, give):
    server.answer = lambda request: give(request, PAGE, HTML)
    with pytest.raises(hr.PlanError, match=rf"{server.url}/{name[:5]}.*a web page"):
        READERS[name](f"{server.url}/{name}")


def test_so_is_one_that_a_redirect_leads_to_or_that_is_only_a_heading(server):
    moved, page = (302, {"Location": "/login.html"}, b""), (200, HTML, b"<h1>Sign in</h1>")
    server.answer = lambda request: page if "login" in request.path else moved
    with pytest.raises(hr.PlanError, match="a web page"):
        hr.read_csv(f"{server.url}/a.csv")


@pytest.mark.parametrize("give", [whole, ranged])
@pytest.mark.parametrize("then", [whole, ranged])
def test_a_page_in_mid_pass_is_not_read_and_not_skipped(server, give, then, monkeypatch):
    monkeypatch.setenv("HEADRACE_STORAGE_RETRIES", "1")
    # A page that ignores Range is refused even if it has the object's size.
    server.answer = lambda request: give(request, b"x" * (len(PAGE) + (then is ranged)))
    lines = hr.read_text(f"{server.url}/a.txt")
    server.answer = lambda request: then(request, PAGE, HTML)
    with pytest.raises(hr.DataError, match="a web page"):
        list(lines.ignore_errors())


@pytest.mark.parametrize(
    ("name", "text", "headers", "gives"),
    [
        ("a.txt", "one\n" * 2000 + "two", HTML, (whole, ranged)),
        ("a.txt", "id,page\n1,<html><body>kept</body></html>", HTML, (whole, ranged)),
        ("a.txt", "<doc id=1>\n<|endoftext|>", HTML, (whole, ranged)),
        ("a.txt", "<p>A paragraph</p>", HTML, (ranged,)),
        ("a.txt", "<html>\n</html>", {"Content-Type": "text/plain"}, (whole, ranged)),
        ("a.html", "<html>\n</html>", HTML, (whole, ranged)),
    ],
    ids=["text", "pages in a table", "markup", "a fragment", "a page as text", "a named page"],
)
def test_data_is_read_whatever_the_server_calls_it(server, name, text, headers, gives):
    for give in gives:
        server.answer = lambda request, give=give: give(request, text.encode(), headers)
        assert texts(hr.read_text(f"{server.url}/{name}")) == text.split("\n")


def read_in_a_function(url):
    return hr.Dataset.from_tensor_slices([url]).flat_map(hr.read_text)


NOW = "Mon, 01 Jan 2024 00:00:00 GMT"


@pytest.mark.parametrize("headers", [{}, {"Last-Modified": NOW, "Date": NOW}])
@pytest.mark.parametrize("give", [whole, ranged])
@pytest.mark.parametrize("read_text", [hr.read_text, read_in_a_function])
def test_a_cache_follows_the_contents_where_there_is_no_version(
    server, headers, give, read_text, tmp_path
):
    def stored():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.arrow*")}

    def read(middle):
        data = b"\n".join([b"x" * 100_000, middle, b"y" * 100_000])
        server.answer = lambda request: give(request, data, headers)
        return texts(read_text(f"{server.url}/a.txt").cache(tmp_path))[1]

    assert read(b"old") == "old"
    segments = stored()
    assert segments and read(b"old") == "old" and stored() == segments
    assert read(b"new") == "new"


@pytest.mark.parametrize("mark", [b"a", b"b"])
def test_a_file_with_no_version_is_never_read_from_two_versions(server, mark):
    old, new = ((letter * 999 + b"\n") * 12_000 for letter in (b"a", mark))
    replaced = threading.Event()

    def answer(request):
        if int(request.headers["Range"].rpartition("-")[2]) > len(old) // 2:
            replaced.set()
        return ranged(request, new if replaced.is_set() else old)

    server.answer, got = answer, []
    with pytest.raises(hr.DataError, match="rewritten") if new != old else nullcontext():
        got.extend(hr.read_text(f"{server.url}/a.txt"))
    assert set(texts(got)) <= {"a" * 999}
    assert (len(got) == 12_000) == (new == old)


def test_megatrons_index_is_found_beside_remote_tokens(server):
    files = {"/x.bin": struct.pack("<8i", *range(8)), "/y.bin": bytes(32)}
    files["/x.idx"] = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, 4, 1, 2)
    server.answer = lambda request: (
        ranged(request, files[request.path]) if request.path in files else (403, {}, b"")
    )
    with pytest.raises(hr.PlanError, match='dtype="int32"'):
        hr.read_tokens(f"{server.url}/x.bin", 8, "uint16")
    (row,) = hr.read_tokens(f"{server.url}/x.bin", 8, "int32")
    assert row["tokens"].tolist() == [*range(8)]
    assert len(list(hr.read_tokens(f"{server.url}/y.bin", 8, "uint16"))) == 2
