"""The `headrace` command on URLs."""

from support import sample_files
from support.commands import command, report

import headrace as hr


def test_every_verb_takes_a_url(s3):
    shard = s3.put("shards/a.tar", sample_files.shard(range(5)))
    s3.put("loose/a.jpg", sample_files.jpeg(0)[:-200])
    plan = s3.put("plan.json", hr.read_webdataset(shard).to_json().encode())
    assert report("inspect", f"{s3.url}/shards")["records"] == 5
    assert report("check", shard)["bad"] == []
    assert len(report("check", f"{s3.url}/loose", status=1)["bad"]) == 1
    assert report("index", shard)["records"] == 5
    assert report("bench", plan)["elements"] == 5


def test_a_urls_secret_is_never_shown(web):
    url = web.put("a.tar", sample_files.shard(range(5))[:-12_000]) + "?token=secret"
    for verb in ("inspect", "check", "index"):
        _, out, err = command(verb, url, "--json")
        assert "a.tar" in out and "secret" not in out + err
