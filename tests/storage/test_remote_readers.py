"""Every reader gives from a store what it gives from a disk."""

import functools
import http.server
import itertools
import os
import pickle
import threading
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pytest
from support import remote_files
from support.remote_files import READERS, digest, parquet, shard

import headrace as hr
from bench.link import Link


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return remote_files.write(tmp_path_factory.mktemp("files"))


@functools.cache
def expected(local, kind):
    count, hashed = digest(READERS[kind](local / kind))
    assert count >= 15
    return count, hashed


def compare(local, url):
    for kind, read in READERS.items():
        paths = f"{url}/{kind}"
        if url.startswith("http"):
            if kind == "photos":
                continue
            paths = [f"{url}/{quote(name)}" for name in remote_files.names(kind)]
        assert digest(read(paths)) == expected(local, kind), kind


def test_every_reader_gives_the_local_bytes_with_one_request_in_twenty_broken(place, local):
    place.mirror(local)
    turns, faults = itertools.count(), itertools.cycle([503, "cut", "reset", 500, "cut", 429])
    place.link.fault = lambda request: next(faults) if next(turns) % 20 == 3 else None
    compare(local, place.url)
    assert next(turns) > 6 * 20  # Each fault has come.


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture
def plain_server(local):
    """Python's own server, which knows nothing of Range."""
    handler = functools.partial(Quiet, directory=local)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        with Link(server.server_port) as link:
            yield link
        server.shutdown()


def test_a_server_that_ignores_range_still_works(plain_server, local):
    turns = itertools.count()
    plain_server.fault = lambda request: "cut" if next(turns) % 7 == 3 else None
    compare(local, plain_server.url)


def test_such_a_server_is_not_asked_again_for_each_range(plain_server):
    rows = hr.read_npy(f"{plain_server.url}/npy/0.npy").shuffle().map(hr.col("value")[:1])
    assert len(list(rows.with_options(optimize=False))) == 400
    assert len(plain_server.requests) <= 3


def test_a_state_moves_between_a_disk_and_a_store(s3, local):
    s3.mirror(local)
    for kind in ("tar", "tgz", "parquet", "lz4", "csv", "photos"):
        here = READERS[kind](local / kind).with_options(seed=1)
        with iter(here) as first:
            list(itertools.islice(first, 11))
            state, rest = first.state_dict(), list(first)
        with iter(READERS[kind](f"{s3.url}/{kind}").with_options(seed=1)) as second:
            second.load_state_dict(state)
            np.testing.assert_equal(list(second), rest)


def test_a_resumed_shard_is_not_downloaded_from_its_start(s3):
    samples = hr.read_webdataset(s3.put("a.tar", shard(range(200))))
    with iter(samples) as first:
        list(itertools.islice(first, 180))
        state = first.state_dict()
        list(first)
    s3.reads()
    with iter(samples) as second:
        second.load_state_dict(state)
        assert [sample["cls"] for sample in second] == list(range(180, 200))
    assert sum(request.sent for request in s3.reads()) < 3_000_000


def test_a_shard_is_fetched_once_and_over_several_connections_at_a_time(s3):
    data = shard(range(200))
    samples = hr.read_webdataset(s3.put("a.tar", data))
    s3.reads()
    together, first = threading.Barrier(4, timeout=60), itertools.count()
    s3.link.fault = lambda request: (next(first) < 4 and together.wait(), None)[1]
    assert len(list(samples)) == 200
    spans = sorted(request.span for request in s3.reads())
    assert [start for start, _ in spans] == [0, *(end for _, end in spans[:-1])]
    assert spans[-1][1] == len(data)


def test_files_are_opened_before_their_turn(s3):
    lines = hr.read_text([s3.put(f"{n}.txt", b"%d" % n) for n in range(12)])
    together = threading.Barrier(12, timeout=60)
    s3.link.fault = lambda request: (together.wait(), None)[1]
    assert [line["text"] for line in lines] == [str(n) for n in range(12)]


@pytest.mark.parametrize("limit", [None, "24MiB"])
def test_only_the_chosen_parquet_columns_are_fetched(s3, limit):
    random = np.random.default_rng(0)
    table = pa.table({name: random.random(400_000) for name in "abcde"})
    data = parquet(table, row_group_size=200_000, use_dictionary=False, data_page_size=50_000)
    rows = hr.read_parquet(s3.put("a.parquet", data)).select("a", "b", "e").batch(50_000)
    s3.reads()
    batches = list(rows.with_options(memory_limit=limit))
    for name in "abe":
        np.testing.assert_array_equal(np.concatenate([b[name] for b in batches]), table[name])
    assert sum(request.sent for request in s3.reads()) == pytest.approx(len(data) * 0.6, rel=0.02)


def test_neighbouring_parquet_ranges_share_a_request(s3):
    table = pa.table({f"c{i}": np.arange(3000) for i in range(20)})
    rows = hr.read_parquet(s3.put("a.parquet", parquet(table, row_group_size=100)))
    s3.reads()
    assert [row["c7"] for row in rows] == list(range(3000))
    assert len(s3.reads()) == 2  # The row groups' metadata, and their 600 chunks.


def test_read_ahead_counts_against_the_memory_limit(s3):
    urls = [s3.put("a.tar", shard(range(80)))] * 6
    peaks = []
    for limit in (None, 8 << 20):
        labels = hr.read_webdataset(urls, ["cls"]).with_options(memory_limit=limit)
        assert len(list(labels)) == 480
        peaks.append(labels.stats()["peak_bytes"])
    assert peaks[1] <= 8 << 20 < peaks[0]


def test_nothing_is_fetched_ahead_without_optimize(s3):
    samples = hr.read_webdataset(s3.put("a.tar", shard(range(200)))).with_options(optimize=False)
    s3.reads()
    with iter(samples) as iterator:
        next(iterator)
    assert sum(end - start for start, end in (r.span for r in s3.reads())) <= 3 << 20


def test_a_forked_child_opens_its_own_connections(s3, local):
    s3.mirror(local)
    samples = READERS["tar"](f"{s3.url}/tar")
    pickled = pickle.dumps(samples)
    assert digest(samples) == expected(local, "tar")
    if (child := os.fork()) == 0:
        try:
            os._exit(digest(pickle.loads(pickled)) != expected(local, "tar"))
        finally:
            os._exit(2)
    assert digest(pickle.loads(pickled)) == expected(local, "tar")
    assert os.waitpid(child, 0)[1] == 0


def test_a_cache_is_rebuilt_when_an_object_changes_but_not_its_size(place, tmp_path):
    def read():
        cached = hr.read_text(f"{place.url}/a.txt").cache(tmp_path)
        place.reads()
        return [line["text"] for line in cached], bool(place.reads())

    place.put("a.txt", b"old")
    assert [read(), read()] == [(["old"], True), (["old"], False)]
    place.put("a.txt", b"new")
    assert read() == (["new"], True)
