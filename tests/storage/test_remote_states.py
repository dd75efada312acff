"""A state passes between a disk and a store, and samples only a few of the objects."""

import json

import pytest
from support.resume import restored

import headrace as hr


def test_a_state_of_local_files_resumes_on_their_upload_and_not_on_other_contents(bucket, tmp_path):
    for n in range(60):
        (tmp_path / f"{n:02}.txt").write_text(f"{n:02}\n" * 2)
    bucket.mirror(tmp_path)
    local = iter(hr.read_text(tmp_path))
    next(local)
    state = json.dumps(local.state_dict())
    uploaded, again = hr.read_text(bucket.url), hr.read_text(bucket.url)

    bucket.reads()
    resumed = restored(uploaded, state)
    there = json.dumps(resumed.state_dict())
    restored(again, state)
    assert len(bucket.reads()) == 16
    assert list(resumed) == list(restored(hr.read_text(tmp_path), there)) == list(local)

    bucket.put("59.txt", b"xx\n" * 2)
    with pytest.raises(hr.StateError, match=r'"59\.txt" has other contents'):
        restored(hr.read_text(bucket.url), state)
