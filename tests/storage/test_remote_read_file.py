"""read_file beneath the URL of a store, a web server or a file system of fsspec's."""

import os
import threading
import time
from urllib.parse import unquote

import fsspec
import pytest
from web_server import ranged, serving, whole

import headrace as hr
from headrace import Dataset, col

ODD = "a b/50%41 é#?x=1&+;.txt"


def read(root, *names, **options):
    return Dataset.from_tensor_slices(list(names)).map(col().read_file(root, **options))


def test_a_small_file_takes_one_request_and_its_name_stays_text(place):
    files = {ODD: b"odd", "empty": b"", "large": os.urandom(1_500_000)}
    for name, data in files.items():
        place.put(name, data)
    place.reads()
    assert list(read(place.url, *files)) == list(files.values())
    assert len(place.reads()) == 4
    assert list(read(place.url + "/", f"{place.url}/x/../empty")) == [b""]


def test_a_missing_file_is_skipped_and_asked_for_once(place):
    names = [str(n) for n in range(60)]
    for name in names[::3]:
        place.put(name, name.encode())
    place.reads()
    assert list(read(place.url, *names).ignore_errors()) == [n.encode() for n in names[::3]]
    assert len(place.reads()) == 60


@pytest.mark.parametrize("fault", [503, "cut"])
def test_a_passing_fault_is_retried(web, fault):
    data, faults = os.urandom(40_000), [fault]
    web.put("a", data)
    web.link.fault = lambda request: faults.pop() if faults else None
    assert list(read(web.url, "a")) == [data]
    assert not faults


def test_an_outage_ends_the_pass(place, monkeypatch):
    monkeypatch.setenv("HEADRACE_STORAGE_RETRIES", "1")
    place.put("a", b"a")
    place.link.fault = lambda request: 503
    with pytest.raises(hr.DataError, match=rf"{place.url}/a: 2 attempts .* 503"):
        list(read(place.url, "a").ignore_errors(None))


def test_no_request_is_made_for_a_name_that_leaves_the_root():
    with serving(lambda request: whole(request, b"")) as own, serving() as other:
        names = [
            "../a",
            "a/../../b",
            "/a",
            "%2e%2e/a",
            "%252E.%2fa",
            "..\\a",
            f"{other.url}/data/a",
        ]
        names += [f"{own.url}/{key}" for key in ("a", "data-2/a", "data/../a", "data/%2e%2e/a")]
        names += [f"{own.url}@{other.url[7:]}/data/a", f"//{other.url[7:]}/data/a", "file:///../a"]
        for name in names:
            with pytest.raises(hr.DataError, match="outside the root"):
                list(read(f"{own.url}/data", name))
        assert own.requests == other.requests == []


def test_another_bucket_is_outside(s3):
    with pytest.raises(hr.DataError, match="outside the root"):
        list(read("s3://private", "s3://private-2/a"))


def test_a_url_keeps_its_own_query_and_no_secret_is_shown():
    def answer(request):
        return (404, {}, b"") if "gone" in request.path else whole(request, request.path.encode())

    with serving(answer) as server:
        root = f"{server.url}/data?sig=hush"
        files = read(root, "a", f"{server.url}/data/b%2Bc?id=3", f"{server.url}/data/gone?sig=hush")
        iterator = iter(files)
        assert [next(iterator), next(iterator)] == [b"/data/a?sig=hush", b"/data/b%2Bc?id=3"]
        with pytest.raises(hr.DataError, match="404") as caught:
            next(iterator)
        shown = caught.value, files, files._repr_html_(), iterator.state_dict(), iterator.explain()
        assert "hush" not in str(shown)


@pytest.mark.parametrize("send", [ranged, whole])
def test_a_file_over_the_limit_is_refused_at_its_first_answer(send):
    data = os.urandom(900_000)
    with serving(lambda request: send(request, data)) as server:
        with pytest.raises(hr.DataError, match="900000 bytes, over the limit of 1000"):
            list(read(server.url, "a", max_record_bytes=1000))
        assert len(server.requests) == 1
        assert list(read(server.url, "a")) == [data]


def test_many_requests_wait_at_once_on_one_thread_and_closing_ends_them():
    released = threading.Event()

    def answer(request):
        if int(request.path[1:]) >= 8:
            released.wait(30)
        return whole(request, b"x")

    with serving(answer) as server:
        iterator = iter(read(server.url, *map(str, range(500))).with_options(threads=1))
        assert next(iterator) == b"x"
        deadline = time.monotonic() + 20
        while len(server.requests) < 30 and time.monotonic() < deadline:
            time.sleep(0.01)
        iterator.close()
        assert time.monotonic() < deadline
        released.set()


def test_explain_says_that_the_stage_waits():
    with serving(lambda request: time.sleep(0.2) or whole(request, b"x")) as server:
        files = read(server.url, *map(str, range(40)))
        assert len(list(files)) == 40
    assert files.stats()["stages"][-1]["activity"] == "waits"
    assert "mostly in waiting" in files.explain()


@pytest.mark.parametrize("versioned", [True, False])
def test_a_disk_cache_outlasts_a_new_signature_but_not_a_changed_file(versioned, tmp_path):
    files, signature = {"/a b": b"old"}, ["one"]

    def answer(request):
        path, _, query = request.path.partition("?")
        if query != f"sig={signature[0]}" or (data := files.get(unquote(path))) is None:
            return 404 if query == f"sig={signature[0]}" else 403, {}, b""
        return ranged(request, data, {"ETag": data.hex()} if versioned else {})

    def cached():
        kept = read(f"{server.url}?sig={signature[0]}", "a b", "late").ignore_errors()
        dataset = kept.cache(tmp_path)
        return list(dataset), dataset.stats()["stages"][1]["elements"] > 0

    with serving(answer) as server:
        assert cached() == ([b"old"], True)
        signature[0] = "hush"
        assert cached() == ([b"old"], False)
        files["/a b"] = b"new"
        assert cached() == ([b"new"], True)
        files["/late"] = b"late"
        assert cached() == ([b"new", b"late"], True)
    assert not any(b"hush" in path.read_bytes() for path in tmp_path.glob("*/*"))


def test_fsspec_serves_other_schemes():
    fsspec.filesystem("memory").pipe({"/named/a b": b"a", "/named-2/a": b"secret"})
    names = ["a b", "memory://named/a b", "gone", "memory://named-2/a", "a::memory://named-2/a"]
    assert list(read("memory://named", *names).ignore_errors()) == [b"a", b"a"]
