"""Caches from before masks were marked, and before lists of dicts reached functions as such."""

import shutil
import sys

import numpy as np
import pytest
from stored import FOLDER, cached_values

from headrace import col

pytestmark = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11), reason="they hold that version's bytecode"
)


@pytest.fixture
def sample(tmp_path):
    shutil.copytree(FOLDER / "cache_1_values", tmp_path / "caches")
    return cached_values.sample(tmp_path / "caches")


def segments(tmp_path):
    return sorted(tmp_path.rglob("*.arrow"))


@pytest.mark.parametrize("name", ["function", "key", "palette"])
def test_stored_masks_are_used_and_gain_no_classes(sample, name, tmp_path):
    before = segments(tmp_path)
    for ds in (sample[name], sample[name], sample[name].shuffle()):
        resized = np.stack(list(ds.map(col().resize(30))))
        assert (len(resized), np.unique(resized).tolist()) == (6, [0, 20])
    assert segments(tmp_path) == before


def test_masks_that_were_stored_with_invented_classes_are_made_again(sample):
    assert np.unique(list(sample["blended"])).tolist() == [0, 20]


def test_stored_columns_of_dicts_are_used(sample, tmp_path):
    before = segments(tmp_path)
    assert [row["messages"] for row in sample["columns"]] == cached_values.CHATS
    assert segments(tmp_path) == before


def test_what_a_function_made_of_a_dict_of_arrays_is_made_again(sample):
    assert [row["messages"] for row in sample["passed"]] == cached_values.CHATS
    assert list(sample["text"]) == list(map(str, cached_values.CHATS))
