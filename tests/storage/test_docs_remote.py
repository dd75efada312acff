"""The manual's example of URLs, with servers on loopback in the place of its hosts."""

import re

from support import pages, sample_files

import headrace as hr


def test_the_readers_of_the_page_on_storage_run(s3, gs, web, monkeypatch):
    (code,) = pages.run_by(__file__, "docs/storage.md")
    files = sample_files.contents()
    s3.put("shards/train-000.tar", files["shards/train-000.tar"])
    gs.put("data/000.parquet", files["data/train/000.parquet"])
    for number in range(2):
        web.put(f"shards/train-00{number}.tar", files["shards/train-000.tar"])
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", s3.link.url)
    monkeypatch.setenv("STORAGE_EMULATOR_HOST", gs.link.url)

    places = {"s3": s3.url, "gs": gs.url, "https": web.url}
    code = re.sub(r"(\w+)://[^/]+", lambda url: places[url[1]], code).replace("..127", "..001")
    names = {"hr": hr}
    exec(code, names)
    assert [len(list(names[name])) for name in ("train", "rows", "mirror")] == [6, 6, 12]
