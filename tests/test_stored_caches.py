"""Caches that earlier builds filled with a function are used for as long as they are right."""

import shutil
import sys

import pytest
from stored import FOLDER, cached_functions, plain

pytestmark = [
    pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="they hold that version's bytecode"),
    pytest.mark.parametrize("version", ["cache_1_functions", "cache_2"]),
]


@pytest.fixture
def sample(version, tmp_path, monkeypatch):
    for name in (version, "files"):
        shutil.copytree(FOLDER / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return cached_functions.sample(version)


def test_a_stored_cache_is_not_rebuilt(sample, caplog):
    assert list(map(plain, sample["plain"])) == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9], [10, 11]]
    assert list(sample["function"]) == list(map(cached_functions.sized, range(30)))
    assert [dataset.stats()["stages"][0]["elements"] for dataset in sample.values()] == [0, 0]
    assert not caplog.text


def test_a_stored_cache_follows_a_file_that_its_function_reads(sample, tmp_path):
    (tmp_path / "files/1.csv").write_text("x")
    assert list(sample["function"])[1::2] == list(range(4, 34, 2))


def test_a_stored_cache_follows_a_global_that_is_set_late(sample, monkeypatch):
    monkeypatch.setattr(cached_functions, "SCALE", 0)
    assert list(sample["function"]) == list(range(30))
