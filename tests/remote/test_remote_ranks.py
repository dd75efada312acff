"""Ranks share out a bucket's bytes, by an index that lies beside the shards."""

from remote_files import shard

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
