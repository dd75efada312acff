"""In worker processes, the global generators are seeded for each element."""

import random

import numpy as np
import pytest
from support.resume import chunk_rows, outcomes, restored, run_with_states

import headrace as hr
from headrace._functions import global_generators

Dataset = hr.Dataset


def draws(x):
    # Each normal draw leaves a spare one behind, which the next element must not get.
    return np.array([random.random(), random.gauss(0, 1), np.random.random(), np.random.normal()])


def rare_draws(x):
    return draws(x) if x % 7 == 3 else np.zeros(4)


def mapped(dataset, function=draws, processes=2):
    return dataset.map(function, processes, executor="process")


@pytest.mark.parametrize("function", [draws, rare_draws])
def test_draws_repeat_on_any_number_of_processes_and_after_any_restore(function):
    def build(processes):
        numbers = mapped(Dataset.range(20).shuffle(), function, processes)
        return numbers.repeat(2).with_options(seed=1)

    expected, states = run_with_states(build(1))
    dataset = build(2)
    for step, state in enumerate(states):
        with chunk_rows(step % 3), restored(dataset, state) as rest:
            assert list(outcomes(rest)) == expected[step:]


def test_draws_differ_by_element_epoch_pass_seed_and_step_but_not_by_order():
    numbers = Dataset.range(10)
    drawn = mapped(numbers.repeat(2), processes=1)
    both = Dataset.zip(drawn, mapped(numbers.repeat(2), processes=1))
    runs = [list(both.with_options(seed=seed)) for seed in (0, 0)]
    both.set_epoch(0)
    runs.append(list(both.with_options(seed=1)))
    assert len(np.unique(runs)) == 3 * 20 * 2 * 4

    def by_number(dataset):
        with_number = mapped(dataset, lambda x: (x, random.random()), 1)
        return dict(with_number.with_options(seed=0))

    assert by_number(Dataset.range(10)) == by_number(Dataset.range(10).shuffle())


def test_the_executor_changes_no_other_steps_draws():
    def build(executor):
        noisy = Dataset.range(20).random_map(lambda x, rng: x + rng.random(), executor=executor)
        return list(noisy.map(abs, executor=executor).shuffle(8).with_options(seed=0))

    assert build("process") == build("thread")


def test_the_first_draws_of_neighbouring_elements_are_uniform_and_unrelated():
    values = np.array(list(mapped(Dataset.range(4000), processes=1).with_options(seed=0)))
    for uniform in (values[:, 0], values[:, 2]):
        distance = np.abs(np.sort(uniform) - np.linspace(0, 1, len(uniform))).max()
        assert distance < 1.95 / np.sqrt(len(uniform))  # Kolmogorov's bound at 0.1%.
    correlations = np.corrcoef(np.hstack([values[1:], values[:-1]]).T) - np.eye(8)
    assert np.abs(correlations).max() < 0.06


MODULES_OWN = np.random.default_rng(0)


class Holder:
    def __init__(self):
        self.held = np.random.default_rng(0), np.random.RandomState(0), random.Random(0)

    def __call__(self, x):
        return np.array([generator.random() for generator in (*self.held, MODULES_OWN)])


def test_generators_that_a_function_holds_repeat_no_other_process_and_are_reproducible():
    one, two = (
        list(mapped(Dataset.range(50), Holder(), processes).with_options(seed=0))
        for processes in (1, 2)
    )
    np.testing.assert_array_equal(one, two)
    assert len(np.unique(two)) == 200


class Together:
    def __len__(self):
        return 200

    def __getitem__(self, index):
        return rare_draws(index)

    def __getitems__(self, indices):
        return [self[index] for index in indices]


class Singly(Together):
    def __getitem__(self, index):
        return rare_draws(index)


def test_a_sequence_that_reads_many_at_once_draws_as_it_would_singly():
    together, singly = (
        list(Dataset.from_sequence(items, executor="process").with_options(seed=0))
        for items in (Together(), Singly())
    )
    np.testing.assert_array_equal(together, singly)


def test_a_part_filled_disk_cache_is_completed_with_the_same_draws(tmp_path):
    def build(name):
        return mapped(Dataset.range(3000), processes=1).cache(tmp_path / name)

    with iter(build("interrupted").with_options(optimize=False)) as iterator:
        next(iterator)
    np.testing.assert_array_equal(list(build("interrupted")), list(build("whole")))


def test_writing_a_key_in_place_gives_the_state_that_setstate_does():
    before = random.getstate()
    own, calls = random.random.__self__, []

    def set_key(key):
        calls.append(key)
        global_generators._set_python(key)

    keys, states = [np.random.default_rng(seed).bytes(2496) for seed in range(3)], []
    for size in (type(own).__basicsize__, 0):  # In no bytes, the key cannot be found.
        twister = global_generators._Twister(set_key, own, id(own), size)
        states.append([twister.set(key) or random.getstate() for key in keys])
    random.setstate(before)
    assert states[0] == states[1] and len(set(states[0])) == 3
    assert len(calls) == 1 + 4
