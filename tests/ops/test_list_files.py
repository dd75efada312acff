"""Dataset.list_files."""

import os
import warnings

import pytest

import headrace as hr

list_files = hr.Dataset.list_files


@pytest.fixture
def paths(tmp_path):
    (tmp_path / "sub").mkdir()
    names = [*(f"{i:02}.bin" for i in range(20)), "sub/é.txt"]
    for name in [*reversed(names), ".hidden", "_SUCCESS"]:
        (tmp_path / name).touch()
    return [str(tmp_path / name) for name in names]


def test_matches_are_sorted_and_absolute(tmp_path, paths, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert list(list_files(tmp_path)) == paths
    assert list(list_files("*.bin")) == paths[:20]
    assert list(list_files(["**/*.txt", "{03..04}.bin"])) == [paths[20], *paths[3:5]]
    assert len(list_files("*.bin")) == 20
    assert list_files("*.bin").element_spec == hr.TensorSpec((), "string")
    with pytest.raises(hr.PlanError, match=r"list_files: no file matches .*\*\.tar"):
        list_files("*.tar")


def test_shuffle_permutes_each_epoch_by_its_seed(tmp_path, paths):
    dataset = list_files(tmp_path, shuffle=True, seed=3)
    first, second = list(dataset), list(dataset)
    assert sorted(first) == sorted(second) == paths
    assert paths != first != second
    assert list(list_files(tmp_path, shuffle=True, seed=3).skip(2).shard(3, 1)) == first[3::3]
    with pytest.raises(hr.PlanError, match="seed"):
        iter(list_files(tmp_path, shuffle=True).shard(2, 0))


def test_code_that_counts_on_tf_datas_shuffling_is_warned(tmp_path, paths):
    with pytest.warns(hr.PipelineWarning, match="list_files.*shuffle=True"):
        list_files(tmp_path, seed=1)
    with pytest.warns(hr.PipelineWarning, match="list_files.*shuffle=True"):
        list_files(tmp_path).interleave(hr.read_tfrecord).shuffle(100)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        list_files(tmp_path).shuffle().interleave(hr.read_tfrecord).shuffle(100)
        for shuffle in True, False:
            list_files(tmp_path, shuffle).interleave(hr.read_tfrecord).shuffle(100)


def test_a_path_that_is_not_utf8_fails_in_its_place(tmp_path, paths):
    (tmp_path / os.fsdecode(b"05\xff.bin")).touch()
    with pytest.raises(hr.DataError, match="05.*not valid UTF-8"):
        list(list_files(tmp_path))
    assert list(list_files(tmp_path).ignore_errors()) == paths
