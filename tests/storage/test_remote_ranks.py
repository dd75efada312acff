"""Ranks share out a bucket's bytes, by an index that lies beside the shards."""

import itertools
import time

import pytest
from support.remote_files import shard
from support.tfrecords import frame

import headrace as hr


def test_each_rank_downloads_about_its_share(bucket, monkeypatch, tmp_path):
    shards = [shard(range(160)), shard(range(160, 240))]
    for number, data in enumerate(shards):
        bucket.put(f"{number}.tar", data)
    monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path / "writer"))
    assert sum(hr.read_webdataset(bucket.url).write_index().values()) == 240
    labels = []
    for rank in range(3):
        monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path / str(rank)))
        share = hr.read_webdataset(bucket.url).split_by_rank(rank, 3)
        bucket.reads()
        labels += [sample["cls"] for sample in share]
        assert sum(request.sent for request in bucket.reads()) < sum(map(len, shards)) * 0.6
    assert labels == list(range(240))


WORD = b"w" * 50_000
# How to make a file of 240 records, and how to read it.
STREAMS = {
    "tar": (lambda: shard(range(240)), hr.read_webdataset),
    "tfrecord": (lambda: frame([WORD]) * 240, hr.read_tfrecord),
    "csv": (lambda: b"n,word\n" + b"1,%s\n" % WORD * 240, hr.read_csv),
    "jsonl": (lambda: b'{"word": "%s"}\n' % WORD * 240, hr.read_jsonl),
    "text": (lambda: b"%s\n" % WORD * 240, hr.read_text),
}


@pytest.mark.parametrize(
    ("kind", "options"), [*((kind, {}) for kind in STREAMS), ("tar", {"columns": ["cls"]})]
)
def test_a_slow_rank_asks_for_little_beyond_its_share(s3, monkeypatch, tmp_path, kind, options):
    monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path))
    make, read = STREAMS[kind]
    url = s3.put("data", data := make())
    # This counts whole records, so a reader of fewer columns cuts other blocks than those counted.
    assert len(read(url).split_by_rank(0, 3)) == 80
    share = read(url, **options).split_by_rank(0, 3)
    s3.reads()
    with iter(share) as records:
        assert len(list(itertools.islice(records, 79))) == 79
        time.sleep(0.2)  # The reader goes as far ahead as it will.
        assert len(list(records)) == 1
    # The share ends inside a block, which has up to 1 MiB.
    assert max(request.span[1] for request in s3.reads()) < len(data) / 3 + (3 << 19)
