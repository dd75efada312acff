"""A cache keeps no record that an actor's reader has come to suspect."""

import gzip

import pytest

import headrace as hr


def test_no_cache_keeps_suspect_records_from_an_actor(warm_actors, tmp_path):
    data = gzip.compress(b"".join(b"row %d\n" % i for i in range(5000)), compresslevel=0)
    (tmp_path / "a.txt.gz").write_bytes(data.replace(b"w 17\n", b"w 18\n"))
    lines = hr.read_text(tmp_path / "a.txt.gz").ignore_errors().on_ray(1)
    with pytest.warns(hr.PipelineWarning, match=r"nothing is kept.*a\.txt\.gz"):
        assert len(list(lines.cache(tmp_path / "cache"))) == 5000
    assert list(tmp_path.glob("cache/*/*.arrow")) == []
