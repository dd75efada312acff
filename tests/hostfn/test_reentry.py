"""A function that waits for its own results gets an error, and does not hang."""

import pytest

import headrace as hr


@pytest.mark.parametrize("parallel", [None, 3])
@pytest.mark.parametrize("at", [0, 2000])
def test_a_function_that_calls_next_on_its_own_iterator_raises(parallel, at):
    def function(x):
        return next(iterator) if x == at else x

    iterator = iter(hr.Dataset.range(3000).map(function, parallel))
    assert [next(iterator) for _ in range(at)] == list(range(at))
    with pytest.raises(hr.PlanError, match="its own pipeline's iterator"):
        next(iterator)
    assert list(iterator) == list(range(at + 1, 3000))


def test_a_generator_that_reads_its_own_iterator_raises():
    def generate():
        yield from iterator

    iterator = iter(hr.Dataset.from_generator(generate))
    with pytest.raises(hr.PlanError, match="its own pipeline's iterator"):
        next(iterator)


def test_the_same_by_way_of_another_pipeline_raises():
    inner = hr.Dataset.range(1).map(lambda x: next(iterator))
    iterator = iter(hr.Dataset.range(1).map(lambda x: next(iter(inner))))
    with pytest.raises(hr.PlanError, match="its own pipeline's iterator"):
        next(iterator)


def test_a_function_that_runs_its_own_dataset_again_raises():
    dataset = hr.Dataset.range(2).map(lambda x: next(iter(dataset)))
    with pytest.raises(hr.PlanError, match="runs a dataset that calls it"):
        next(iter(dataset))


def test_a_function_may_read_the_iterator_of_its_input():
    numbers = hr.Dataset.range(5).map(lambda x: x * 2)
    other = iter(numbers)
    assert list(numbers.map(lambda x: x + next(other))) == [0, 4, 8, 12, 16]
