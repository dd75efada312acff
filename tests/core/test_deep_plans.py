"""Plans of thousands of steps print, pickle, and give states that JSON can hold."""

import copy
import json
import pickle

import pytest
from support.resume import resealed, restored

import headrace as hr
from headrace import Dataset, col


def streamed(*bounds):
    return Dataset.range(*bounds).filter(col() >= 0)


STEPS = {
    "concatenate": lambda ds, n: ds.concatenate(streamed(n + 5, n + 6)),
    "concatenate by index": lambda ds, n: ds.concatenate(Dataset.range(n + 5, n + 6)),
    "zip": lambda ds, n: Dataset.zip(ds, Dataset.range(5)).map(col(0)),
    "repeat": lambda ds, n: ds.repeat(1),
}


def deep(name, depth):
    dataset = Dataset.range(5) if "index" in name else streamed(5)
    for n in range(depth):
        dataset = STEPS[name](dataset, n)
    return dataset


def nesting(value):
    parts = value.values() if isinstance(value, dict) else value
    return 1 + max(map(nesting, parts), default=0) if isinstance(value, (dict, list)) else 0


@pytest.mark.parametrize(
    "name, depth",
    [("concatenate", 500), ("concatenate by index", 500), ("zip", 500), ("repeat", 6000)],
)
def test_a_deep_plan_resumes_after_a_pickle_and_json(name, depth):
    dataset = deep(name, depth)
    expected = list(range(5 + depth * name.startswith("concatenate")))
    iterator = iter(dataset)
    assert [next(iterator), next(iterator)] == expected[:2]
    state = iterator.state_dict()
    assert nesting(state) < 10
    assert pickle.loads(pickle.dumps(state)) == copy.deepcopy(state) == resealed(state)
    assert repr(dataset).count("\n") > depth
    twin = Dataset.from_json(pickle.loads(pickle.dumps(dataset)).to_json())
    assert list(restored(twin, json.dumps(state))) == expected[2:]


def test_tuples_nested_beyond_what_python_can_read_are_refused():
    dataset = leaf = Dataset.range(1)
    with pytest.raises(hr.PlanError, match=r"nested more than 240 deep.*one zip\(\)"):
        for _ in range(2000):
            dataset = Dataset.zip(dataset, leaf)


def test_a_deep_plan_before_a_cache_goes_on_from_its_segment(tmp_path):
    dataset = deep("concatenate", 100).cache(tmp_path)
    with iter(dataset.with_options(optimize=False)) as iterator:
        next(iterator)
    (manifest,) = tmp_path.glob("*/manifest.json")
    assert nesting(json.loads(manifest.read_text())) < 10
    assert list(dataset) == list(range(105))


def test_a_deep_position_that_version_1_nested_still_loads():
    dataset = deep("repeat", 40)
    position = {"n": [2]}
    for _ in range(40):
        position = {"n": [0], "in": [position]}
    state = resealed(iter(dataset).state_dict(), version=1, position=position)
    assert list(restored(dataset, json.dumps(state))) == [2, 3, 4]


@pytest.mark.parametrize("position", [[], [None], [{"inputs": 2}, None], [{}, {}]])
def test_a_list_that_is_not_one_position_is_refused(position):
    iterator = iter(Dataset.range(3))
    with pytest.raises(hr.StateError, match="not a Headrace state"):
        iterator.load_state_dict(resealed(iterator.state_dict(), position=position))
