"""Building a dataset: its checks, its length, its JSON and pickle, its options and statistics."""

import json
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from headrace import Dataset, TensorSpec

pytestmark = pytest.mark.filterwarnings("error")


def ten():
    return Dataset.range(10)


def table():
    return Dataset.from_tensor_slices({"age": np.arange(4, dtype=np.uint8), "name": list("abcd")})


def count_to_ten():
    yield from range(10)


def double(x):
    return x * 2


# Each mistake, under words that its message must hold.
MISTAKES = [
    ("does not take a list.*from_tensor_slices", lambda: Dataset([1, 2])),
    ("range.*step", lambda: Dataset.range(0, 5, 0)),
    ("range", lambda: Dataset.range(2.5)),
    ("range", lambda: Dataset.range(2**64)),
    ("range", lambda: Dataset.range(None)),
    ("from_tensor_slices", lambda: Dataset.from_tensor_slices(5)),
    ("from_tensor_slices", lambda: Dataset.from_tensor_slices({})),
    ("from_tensor_slices.*3.*4", lambda: Dataset.from_tensor_slices((np.ones(3), np.ones(4)))),
    ("from_tensor_slices.*complex", lambda: Dataset.from_tensor_slices(np.ones(3, complex))),
    ("from_generator.*itself", lambda: Dataset.from_generator(count_to_ten())),
    ("output_signature", lambda: Dataset.from_generator(count_to_ten, "int64")),
    ("float99", lambda: TensorSpec((), "float99")),
    ("batch.*0", lambda: ten().batch(0)),
    ("batch", lambda: ten().batch("4")),
    ("batch", lambda: ten().batch(None)),
    ("batch", lambda: ten().batch(2.5)),
    ("unbatch", lambda: ten().unbatch()),
    ("shuffle.*0", lambda: ten().shuffle(0)),
    ("shuffle.*seed", lambda: ten().shuffle(seed="x")),
    ("shuffle.*repeat", lambda: ten().repeat().shuffle()),
    ("cache.*repeat", lambda: ten().repeat().cache()),
    ("repeat.*-2", lambda: ten().repeat(-2)),
    ("take.*-2", lambda: ten().take(-2)),
    ("skip.*-2", lambda: ten().skip(-2)),
    ("shard.*0", lambda: ten().shard(0, 0)),
    ("shard.*index", lambda: ten().shard(2, 2)),
    ("prefetch.*-2", lambda: ten().prefetch(-2)),
    ("ignore_errors.*-2", lambda: ten().ignore_errors(-2)),
    ("map.*function", lambda: ten().map(3)),
    ("num_parallel_calls", lambda: ten().map(double, num_parallel_calls=0)),
    ("cycle_length", lambda: ten().interleave(Dataset.range, cycle_length=0)),
    ("block_length", lambda: ten().interleave(Dataset.range, block_length=0)),
    ("aeg.*age", lambda: table().map(hr.col("aeg"))),
    ("string", lambda: table().map(hr.col("name") * 2)),
    ("300.*uint8", lambda: table().map(hr.col("age") + 300)),
    ("filter", lambda: ten().filter(hr.col() + 1)),
    ("filter.*batch", lambda: ten().batch(2).filter(hr.col() > 1)),
    ("take: n is missing", lambda: ten().take(None)),
    ("shard: index is missing", lambda: ten().shard(2, None)),
    ("aeg.*age.*name", lambda: table().select("aeg")),
    ("aeg.*age.*name", lambda: table().with_columns(older=hr.col("aeg") + 1)),
    ("aeg.*age.*name", lambda: table().filter(hr.col("aeg") > 1)),
    ("aeg.*age.*name", lambda: table().pack("aeg", 4)),
    ("aeg.*age.*name", lambda: table().bucket_by_sequence_length("aeg", [2], [1, 1])),
    ("aeg.*age.*name", lambda: table().enumerate().map(hr.col(1)["aeg"])),
    ("left.*right", lambda: Dataset.zip({"left": ten(), "right": ten()}).select("up")),
    ("pack.*-4", lambda: ten().batch(2).pack(None, -4)),
    ("padded_batch.*-4", lambda: ten().padded_batch(-4)),
    ("zip.*no datasets", lambda: Dataset.zip()),
    ("zip.*ndarray", lambda: Dataset.zip(ten(), np.ones(3))),
    ("zip: names", lambda: Dataset.zip({1: ten()})),
    ("concatenate.*list", lambda: ten().concatenate([1])),
    ("concatenate.*age.*int64", lambda: ten().concatenate(table())),
    ("concatenate.*float32.*cast", lambda: ten().concatenate(ten().map(hr.col() / 2))),
    ("concatenate.*int64", lambda: ten().concatenate(ten().batch(2))),
    ("concatenate.*name", lambda: table().concatenate(table().select("age"))),
    ("sample_from_datasets: datasets", lambda: Dataset.sample_from_datasets([])),
    ("sample_from_datasets: datasets", lambda: Dataset.sample_from_datasets(ten())),
    ("sample_from_datasets.*age", lambda: Dataset.sample_from_datasets([ten(), table()])),
    ("1 weights for 2", lambda: Dataset.sample_from_datasets([ten(), ten()], [1])),
    ("weights.*-1", lambda: Dataset.sample_from_datasets([ten(), ten()], [2, -1])),
    ("weights.*above 0", lambda: Dataset.sample_from_datasets([ten(), ten()], [0, 0])),
    ("sample_from_datasets", lambda: Dataset.sample_from_datasets([ten()], [float("nan")])),
    ("weights.*number", lambda: Dataset.sample_from_datasets([ten()], ["1"])),
    ("weights", lambda: Dataset.sample_from_datasets([ten(), ten()], [1, None])),
    ("enumerate: start", lambda: ten().enumerate(0.5)),
    ("flat_map.*function", lambda: ten().flat_map(ten())),
    ("fractions.*add up to 1", lambda: ten().random_split([8, 2], seed=0)),
    ("fractions.*-0.5", lambda: ten().random_split([1.5, -0.5], seed=0)),
    ("fractions", lambda: ten().random_split(0.8, seed=0)),
    ("random_split: seed is missing", lambda: ten().random_split([0.5, 0.5], None)),
    ("random_split.*Split first", lambda: ten().shuffle(seed=0).random_split([1], 0)),
    ("random_split.*Split first", lambda: ten().shuffle(None, 0, False).random_split([1], 0)),
    ("random_split.*repeat", lambda: ten().repeat().random_split([1], 0)),
    ("threads", lambda: ten().with_options(threads=0)),
    ("memory_limit", lambda: ten().with_options(memory_limit="lots")),
    ("memory_limit", lambda: ten().with_options(memory_limit=-1)),
    ("set_epoch", lambda: ten().set_epoch(-1)),
]


@pytest.mark.parametrize(("words", "mistake"), MISTAKES, ids=[words for words, _ in MISTAKES])
def test_a_mistake_raises_on_the_line_that_made_it(words, mistake):
    with pytest.raises(hr.PlanError, match=f"(?s){words}") as caught:
        mistake()
    assert isinstance(caught.value, ValueError)
    for internal in ("Go struct", "unmarshal", "goroutine", "panic"):
        assert internal not in str(caught.value)


def test_a_mistake_behind_a_function_raises_when_it_runs_and_cannot_be_ignored():
    untyped = ten().map(lambda i: {"age": i})
    for ds in (
        untyped.map(hr.col("aeg")),
        untyped.unbatch(),
        ten().interleave(lambda i: [i]),
        ten().filter(lambda i: None),
    ):
        with pytest.raises(hr.PlanError):
            list(ds.ignore_errors())


def test_numpy_integers_are_arguments_and_a_step_leaves_its_input_as_it_was():
    ds = Dataset.range(np.int32(10))
    assert [b.tolist() for b in ds.skip(np.uint8(6)).batch(np.int64(3))] == [[6, 7, 8], [9]]
    assert list(ds) == list(range(10))


@pytest.mark.parametrize(
    "bounds", [(5, 5), (5, 0), (9, -9, -4), (2**63 - 3, 2**63 - 1), (-(2**63), 2**63 - 1, 2**62)]
)
def test_range_is_pythons(bounds):
    ds = Dataset.range(*bounds)
    assert (len(ds), list(ds)) == (len(range(*bounds)), list(range(*bounds)))


def test_huge_arguments_cost_nothing():
    huge = 2**62
    assert list(Dataset.range(huge).skip(huge - 2)) == [huge - 2, huge - 1]
    assert len(set(Dataset.range(huge).shuffle(seed=0).take(5))) == 5
    for ds in (ten(), Dataset.from_generator(count_to_ten)):
        (batch,) = ds.shuffle(huge, seed=0).take(huge).prefetch(huge).batch(2**31 - 1)
        assert sorted(batch) == list(range(10))
        assert list(ds.shard(huge, 3)) == [3]


def test_len_is_the_count_of_elements_wherever_it_is_known():
    rng = np.random.default_rng(0)
    steps = [
        lambda ds, n: ds.batch(n + 1, drop_remainder=True),
        lambda ds, n: ds.batch(n + 1).map(lambda b: b.sum()),
        lambda ds, n: ds.take(n * 5 - 1),
        lambda ds, n: ds.skip(n - 1),
        lambda ds, n: ds.shard(n + 1, n // 2),
        lambda ds, n: ds.repeat(n),
        lambda ds, n: Dataset.zip(ds, Dataset.range(n * 3), ds.repeat()).map(hr.col(0)),
        lambda ds, n: ds.concatenate(ds.skip(n)).enumerate().map(hr.col(0)),
        lambda ds, n: ds.repeat().take(n * 3),
        lambda ds, n: ds.shuffle(seed=n, reshuffle_each_iteration=False).prefetch(n + 1),
    ]
    for _ in range(100):
        ds = Dataset.range(rng.integers(30))
        for step in rng.choice(steps, 3):
            ds = step(ds, rng.integers(5))
        assert len(ds) == sum(1 for _ in ds), ds


def test_an_unknown_or_endless_length_is_a_type_error():
    generated = Dataset.from_generator(count_to_ten)
    for ds in (
        generated,
        generated.take(20),
        generated.repeat().filter(lambda i: True),
        ten().repeat(),
        ten().filter(hr.col() > 3),
        ten().ignore_errors(),
        ten().interleave(Dataset.range),
    ):
        with pytest.raises(TypeError):
            len(ds)
        assert ds


def test_len_does_not_count_on_a_batch_that_a_function_may_have_resized():
    for drop_remainder in (False, True):
        ds = ten().batch(5, drop_remainder).map(lambda b: b[:2]).unbatch()
        assert list(ds) == [0, 1, 5, 6]
        with pytest.raises(TypeError):
            len(ds)


def native():
    ds = Dataset.range(50).filter(hr.col() % 3 != 0).shuffle(8).map({"x": hr.col() / 2})
    return ds.repeat(2).batch(7).prefetch(2).with_options(threads=2, memory_limit="1GiB")


def values(ds):
    return [batch["x"].tolist() for batch in ds]


def test_a_plan_from_json_gives_the_same_epochs_and_the_same_json():
    ds = native()
    copy = Dataset.from_json(ds.to_json())
    assert [values(copy), values(copy)] == [values(ds), values(ds)]
    assert copy.to_json() == ds.to_json()


def test_a_plan_that_needs_python_objects_is_refused():
    with pytest.raises(hr.PlanError, match="double"):
        ten().map(double).to_json()
    with pytest.raises(hr.PlanError, match="from_tensor_slices"):
        table().to_json()


SOURCE = {"op": "range", "stop": 3}
BAD_STEPS = [
    [],
    [{"op": "nonesuch"}],
    [{"op": "batch", "n": 2}],
    [SOURCE, SOURCE],
    [SOURCE, {"op": "batch", "n": 2, "colour": "red"}],
    [SOURCE, {"op": "map"}],
    [SOURCE, {"op": "map", "expressions": {"op": "nonesuch"}}],
    [SOURCE, {"op": "filter"}],
    [SOURCE, {"op": "interleave"}],
    [SOURCE, {"op": "take"}],
    [SOURCE, {"op": "zip"}],
    [SOURCE, {"op": "zip", "inputs": []}],
    [SOURCE, {"op": "zip", "inputs": ["a"]}],
    [{**SOURCE, "id": "a"}, {**SOURCE, "id": "a"}, {"op": "zip", "inputs": ["a"]}],
    [{**SOURCE, "id": "a"}, {"op": "batch", "n": 2, "inputs": ["a", "a"]}],
    [{**SOURCE, "id": "a"}, {**SOURCE, "inputs": ["a"]}],
    [{**SOURCE, "id": 1}],
    [{"op": "from_generator"}],
    [{"op": ["range"]}],
]


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", json.dumps({"version": 99, "steps": [SOURCE]})]
    + [json.dumps({"version": 1, "steps": steps}) for steps in BAD_STEPS],
)
def test_text_that_is_no_plan_is_a_plan_error(text):
    with pytest.raises(hr.PlanError):
        Dataset.from_json(text)


def test_a_pickle_keeps_the_drawn_seed_and_the_epoch_in_another_process():
    ds = Dataset.from_tensor_slices(np.arange(30)).cache().shuffle().map(np.negative).batch(30)
    list(ds)
    code = "import pickle, sys; print(*pickle.load(sys.stdin.buffer))"
    child = subprocess.run(
        [sys.executable, "-c", code],
        input=pickle.dumps(ds),
        capture_output=True,
        cwd=Path(hr.__file__).parents[1],
        timeout=60,
    )
    assert child.stdout.decode().strip() == str(*ds), child.stderr


def test_a_pickled_copy_counts_its_own_epochs():
    ds = Dataset.from_generator(count_to_ten).map(double).shuffle(10)
    copy = pickle.loads(pickle.dumps(ds))
    assert [list(copy), list(copy)] == [list(ds), list(ds)]


def test_a_plan_of_many_steps_runs_and_pickles():
    ds = ten()
    for _ in range(300):
        ds = ds.map(hr.col() + 1)
    assert list(pickle.loads(pickle.dumps(ds))) == list(range(300, 310))


def test_options_cover_the_whole_pipeline_and_the_later_one_wins():
    want = list(Dataset.range(50).shuffle().with_options(seed=1))
    assert list(Dataset.range(50).with_options(seed=1).shuffle()) == want
    ds = Dataset.range(50).with_options(seed=2).shuffle().with_options(seed=1)
    assert list(ds.with_options(threads=1)) == want


def test_a_plan_that_is_not_optimised_computes_nothing_before_it_is_asked():
    calls = []
    ds = Dataset.range(1000).map(lambda i: calls.append(i) or i).batch(3)
    with iter(ds.with_options(optimize=False)) as it:
        for asked in range(1, 20):
            next(it)
            assert len(calls) == 3 * asked


def test_a_default_plan_runs_ahead_of_its_consumer():
    ahead = threading.Event()
    with iter(ten().map(lambda i: (i == 1 and ahead.set()) or i)) as it:
        next(it)
        assert ahead.wait(20)


def test_warnings_name_the_cure_at_the_users_line():
    with pytest.warns(hr.PipelineWarning, match=r"shuffle\(\)") as caught:
        Dataset.range(100).shuffle(10).batch(2)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(hr.PipelineWarning, match="cache"):
        ten().shuffle().cache()
    with pytest.warns(hr.PipelineWarning, match="never reached"):
        ten().repeat().concatenate(ten())


def test_stats_count_each_stage_and_outlive_the_iterator():
    ds = Dataset.range(100).map(double, num_parallel_calls=3).filter(hr.col() < 100).batch(8)
    with pytest.raises(hr.Error, match="iterated"):
        ds.stats()
    list(ds)
    stats = json.loads(json.dumps(ds.stats()))
    assert [stage["elements"] for stage in stats["stages"]] == [100, 100, 50, 7]
    assert (stats["stages"][1]["name"], stats["stages"][1]["parallelism"]) == ("map(double)", 3)
    assert 0 <= stats["input_wait_fraction"] <= 1
    assert stats["peak_bytes"] > 0
    assert stats["skipped"] == 0
    assert all(stage["name"] in ds.explain() for stage in stats["stages"])


def test_stats_can_be_read_before_the_first_element():
    it = iter(ten())
    assert it.stats()["bottleneck"] is None
    assert "range" in it.explain()


def test_the_bottleneck_is_the_stage_that_sleeps():
    def slow(x):
        time.sleep(0.05)
        return x

    ds = ten().map(double).map(slow).map(double).batch(2)
    list(ds)
    assert ds.stats()["bottleneck"] == "map(slow)"
    assert ds.stats()["stages"][2]["busy_seconds"] >= 0.45
