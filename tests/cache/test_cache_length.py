"""A finished cache on disk gives a dataset its len()."""

import pytest

import headrace as hr

THRESHOLD = 4


def large(x):
    return x >= THRESHOLD


def assert_has_no_len(dataset):
    with pytest.raises(TypeError, match="not known"):
        len(dataset)


def test_only_a_finished_cache_has_a_len(tmp_path):
    def build():
        return hr.Dataset.range(10).filter(large).cache(tmp_path / "cache")

    dataset = build()
    assert_has_no_len(dataset)
    assert not (tmp_path / "cache").exists()
    assert len(list(dataset)) == len(dataset) == 6
    assert len(build().shuffle().repeat(2).batch(5)) == 3
    assert len(build().shuffle(seed=0).split_by_rank(1, 4)) == 1
    assert_has_no_len(build().filter(large))


def test_a_part_of_a_cache_has_none(tmp_path):
    dataset = hr.Dataset.range(10**6).filter(hr.col() > 3).cache(tmp_path)
    assert list(dataset.with_options(optimize=False).take(1)) == [4]
    assert_has_no_len(dataset)


def test_a_cache_that_is_out_of_date_has_none(tmp_path, monkeypatch):
    dataset = hr.Dataset.range(10).filter(large).cache(tmp_path)
    assert len(list(dataset)) == len(dataset) == 6
    monkeypatch.setitem(globals(), "THRESHOLD", 8)
    assert_has_no_len(dataset)
    assert len(list(dataset)) == len(dataset) == 2


def test_the_length_is_that_of_the_pipelines_seed(tmp_path):
    cached = hr.Dataset.range(1000).shuffle().take(100).filter(hr.col() < 500)
    with pytest.warns(match="random step"):
        cached = cached.cache(tmp_path)
    lengths = [len(list(cached.with_options(seed=seed))) for seed in (1, 3)]
    assert lengths[0] != lengths[1]
    assert [len(cached.with_options(seed=seed)) for seed in (1, 3)] == lengths
