"""Real stores on loopback, each behind a link that can delay and break its answers."""

import itertools

import pytest

from bench import stores
from bench.link import Link

_folders = itertools.count()


@pytest.fixture(scope="package")
def s3_server():
    with stores.seaweedfs() as store:
        yield store


@pytest.fixture(scope="package")
def gs_server():
    with stores.fake_gcs_server() as store:
        yield store


class Place:
    """A folder of one test's own in a store."""

    def __init__(self, scheme, store, link):
        self.scheme, self.store, self.link = scheme, store, link
        self.bucket = stores.PUBLIC if scheme == "http" else stores.PRIVATE
        self.prefix = f"test-{next(_folders)}"
        host = f"{link.address}/" if scheme == "http" else ""
        self.url = f"{scheme}://{host}{self.bucket}/{self.prefix}"

    def put(self, name, data):
        self.store.put(self.bucket, f"{self.prefix}/{name}", data)
        return f"{self.url}/{name}"

    def mirror(self, folder):
        self.store.put_folder(self.bucket, self.prefix, folder)

    def reads(self):
        """Take the requests for objects' bytes that have been made since the last call."""
        made, self.link.requests = self.link.requests, []
        return [request for request in made if request.span]


def place_in(scheme, request, monkeypatch):
    store = request.getfixturevalue("gs_server" if scheme == "gs" else "s3_server")
    with Link(store.port) as link:
        for name, value in stores.environment(link.url).items():
            monkeypatch.setenv(name, value)
        yield Place(scheme, store, link)


@pytest.fixture(params=["s3", "gs", "http"])
def place(request, monkeypatch):
    yield from place_in(request.param, request, monkeypatch)


@pytest.fixture(params=["s3", "gs"])
def bucket(request, monkeypatch):
    yield from place_in(request.param, request, monkeypatch)


@pytest.fixture
def s3(request, monkeypatch):
    yield from place_in("s3", request, monkeypatch)


@pytest.fixture
def gs(request, monkeypatch):
    yield from place_in("gs", request, monkeypatch)


@pytest.fixture
def web(request, monkeypatch):
    yield from place_in("http", request, monkeypatch)
