"""A long chain of with_columns runs as one stage, and gives what its steps would one by one."""

import numpy as np
import pyarrow as pa
import pytest
from support.pictures import coordinates

import headrace as hr
from headrace import Dataset, col

STEPS = 40


def chain(dataset, steps=STEPS):
    """Each step reads the one before, replaces a column that it also reads, and adds another."""
    for i in range(steps):
        dataset = dataset.with_columns(x=col("x") + 1, **{f"c{i}": col("x") * 2})
    return dataset


def check(columns, x):
    assert list(columns) == ["x", *(f"c{i}" for i in range(STEPS))]
    np.testing.assert_array_equal(columns["x"], x + STEPS)
    for i in range(STEPS):
        np.testing.assert_array_equal(columns[f"c{i}"], (x + i) * 2)


def numbers(count=5000):
    return Dataset.from_tensor_slices({"x": np.arange(count)})


@pytest.mark.parametrize(
    "build",
    [
        lambda: chain(numbers()).batch(5000),
        lambda: chain(numbers().batch(5000)),
        lambda: chain(numbers().map(lambda row: row)).batch(5000),
        lambda: Dataset.range(1).flat_map(lambda _: chain(numbers())).batch(5000),
    ],
    ids=["rows", "batches", "untyped", "inner"],
)
def test_a_chain_gives_each_steps_result(build):
    dataset = build()
    for _ in range(2):
        (batch,) = dataset
        check(batch, np.arange(5000))


def test_a_chain_is_one_stage_whose_steps_all_count_their_elements():
    iterator = iter(chain(numbers(100)))
    assert len(list(iterator)) == 100
    maps = [stage for stage in iterator.stats()["stages"] if stage["name"].startswith("map")]
    assert [stage["elements"] for stage in maps] == [100] * STEPS
    assert [stage["busy_seconds"] > 0 for stage in maps] == [False] * (STEPS - 1) + [True]


def test_a_chain_resumes():
    dataset = chain(numbers(20)).batch(5)
    first, second = iter(dataset), iter(dataset.with_options(optimize=False))
    next(first)
    second.load_state_dict(first.state_dict())
    check(next(second), np.arange(5, 10))


def test_failures_nulls_and_draws_are_those_of_the_steps_one_by_one():
    texts = ["1", "two", None, "4"] * 5
    dataset = Dataset.from_arrow(pa.table({"x": np.arange(20), "text": texts}))
    dataset = chain(dataset, 9).with_columns(n=col("text").cast("int64"), image=coordinates(9, 9))
    dataset = chain(dataset, 9).with_columns(a=col("image").random_crop(1))
    dataset = chain(dataset, 9).with_columns(
        b=col("image").random_crop(1), n=col("n").fill_null(-1)
    )
    with pytest.raises(hr.DataError, match=r'element 1 of.*"text"'):
        list(dataset)

    def first_epoch(optimize):
        batches = dataset.ignore_errors().batch(20).with_options(seed=1, optimize=optimize)
        batches.set_epoch(0)
        return next(iter(batches))

    merged, apart = first_epoch(True), first_epoch(False)
    assert merged["n"].tolist() == [1, -1, 4] * 5
    np.testing.assert_equal(merged, apart)
