"""hf:// paths, through huggingface_hub's own file system and a mock of the Hub."""

import collections
import hashlib
import json
import re
import time
from urllib.parse import unquote, urlsplit

import fsspec
import numpy as np
import pyarrow as pa
import pytest
from fsspec.spec import AbstractBufferedFile
from huggingface_hub import constants
from support.remote_files import parquet
from web_server import ranged, serving

import headrace as hr
from headrace._storage.hub import Hub as Listing

REPOSITORY = "hf://datasets/org/name"


class Hub:
    """A private repository. Its files are on another server, behind signed URLs."""

    def __init__(self, site, store):
        self.site, self.store, self.commits = site, store, {}
        self.throttled = {}  # For each part of a path, when it may be asked for again.
        site.answer, store.answer = self.answer, self.download

    def commit(self, files):
        self.head = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[self.head] = files

    def answer(self, request):
        path = unquote(urlsplit(request.path).path)
        if request.headers["Authorization"] != "Bearer hf_secret":
            return 401, {}, b""
        for part, until in self.throttled.items():
            if part in path and (until is None or time.monotonic() < until):
                self.throttled[part] = until or time.monotonic() + 1
                return 429, {"RateLimit": '"api";r=0;t=1'}, b""
        syntax = r"(?:/api)?/datasets/org/name(?:/(\w+)/(\w+))?/?(.*)"
        action, revision, inside = re.fullmatch(syntax, path).groups()
        commit = self.head if revision in (None, "main") else revision
        if action == "resolve":
            return 302, {"Location": f"{self.store.url}/{commit}/{inside}?Signature=1"}, b""
        if action != "tree":
            return 200, {}, json.dumps({"id": "org/name", "sha": commit}).encode()
        entries, prefix = {}, f"{inside}/".lstrip("/")
        for name, data in self.commits[commit].items():
            if name.startswith(prefix):
                first, deeper, _ = name[len(prefix) :].partition("/")
                kind, oid = "directory" if deeper else "file", hashlib.sha1(data).hexdigest()
                entries[first] = {
                    "type": kind,
                    "path": prefix + first,
                    "size": len(data),
                    "oid": oid,
                }
        if not entries:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        return 200, {}, json.dumps(list(entries.values())).encode()

    def download(self, request):
        _, commit, name = unquote(urlsplit(request.path).path).split("/", 2)
        return ranged(request, self.commits[commit][name])

    def calls(self, action):
        paths = (urlsplit(request.path).path for request in self.site.requests)
        return collections.Counter(path for path in paths if f"/{action}/" in path)


@pytest.fixture
def hub(monkeypatch):
    with serving() as site, serving() as store:
        monkeypatch.setitem(fsspec.config.conf, "hf", {"endpoint": site.url, "token": "hf_secret"})
        # The library is let on line only with the mock as its one address.
        monkeypatch.setattr(constants, "ENDPOINT", site.url)
        template = site.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        hub = Hub(site, store)
        # Checked before the engine is given any URL.
        hub.commit({})
        assert Listing().snapshot(REPOSITORY).url("").startswith(f"{site.url}/")
        site.requests.clear()
        yield hub


def texts(lines):
    return [line["text"] for line in lines]


@pytest.mark.parametrize("pattern", ["data", "data/*.parquet", "data/part {0..3}.parquet"])
def test_a_folder_is_listed_once_and_only_the_wanted_ranges_are_fetched(hub, pattern):
    noise = [np.random.default_rng(n).bytes(10_000) for n in range(100)]
    tables = (pa.table({"id": range(100 * n, 100 * n + 100), "noise": noise}) for n in range(4))
    files = {f"data/part {n}.parquet": parquet(t, row_group_size=25) for n, t in enumerate(tables)}
    hub.commit(files)
    rows = hr.read_parquet(f"{REPOSITORY}/{pattern}", columns=["id"])
    for _ in range(2):
        assert [row["id"] for row in rows] == list(range(400))
    assert set(hub.calls("tree").values()) == {1}
    assert list(hub.calls("resolve").values()) == [1] * 4
    assert len(hub.site.requests) <= 9 and len(hub.store.requests) > 16
    assert sum(request.sent for request in hub.store.requests) < sum(map(len, files.values())) / 5
    assert not any("hf_secret" in f"{r.path} {r.headers}" for r in hub.store.requests)


def test_a_dataset_reads_the_commit_that_it_listed_and_a_new_one_reads_the_latest(hub, tmp_path):
    hub.commit({"a.txt": b"old"})
    first = hr.read_text(f"{REPOSITORY}/a.txt")
    hub.commit({"a.txt": b"new"})
    assert texts(first.cache(tmp_path)) == ["old"]
    assert texts(hr.read_text(f"{REPOSITORY}/a.txt").cache(tmp_path)) == ["new"]
    with pytest.raises(hr.PlanError, match=rf"{REPOSITORY}/b\.txt: it does not exist"):
        hr.read_text(f"{REPOSITORY}/b.txt")


def test_a_spent_quota_is_waited_for(hub, monkeypatch):
    monkeypatch.setenv("HEADRACE_STORAGE_RETRIES", "1")
    hub.commit({"a.txt": b"one\ntwo"})
    hub.throttled = {"/revision/main": None, "/resolve/": None}
    assert texts(hr.read_text(f"{REPOSITORY}/a.txt")) == ["one", "two"]
    assert all(hub.throttled.values())


def test_another_file_system_is_asked_for_exactly_the_range(monkeypatch):
    fetched = []

    class File(AbstractBufferedFile):
        def _fetch_range(self, start, end):
            fetched.append(end - start)
            return bytes(end - start)

    class Buffered(fsspec.AbstractFileSystem):
        def info(self, path):
            return {"name": path, "type": "file", "size": 50 << 20}

        def _open(self, path, **options):
            return File(self, path, **options)

    fsspec.register_implementation("buffered", Buffered, clobber=True)
    rows = hr.read_tokens("buffered://a.bin", 5, "uint16").shuffle(seed=0).take(1)
    assert [row["tokens"].tolist() for row in rows] == [[0] * 5]
    assert 0 < max(fetched) <= 256 << 10
