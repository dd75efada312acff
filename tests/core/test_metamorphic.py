"""Random plans give the same bytes whatever the threads, chunks, budget and restore point.
In lanes, they give the same global batches in every world.
With large elements, their native memory also stays within the budget.

HEADRACE_PLANS sets how many plans are tried.
"""

import functools
import gc
import os
import random
import time

import numpy as np
import pytest
from pipelines import OPERATORS, SOURCES
from support.resume import chunk_rows, outcomes, restored, run_with_states
from support.worlds import run_world

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def build(seed, folder):
    choices = random.Random(seed)
    dataset = SOURCES[choices.choice(list(SOURCES))](choices, folder)
    for name in choices.choices(list(OPERATORS), k=choices.randint(1, 6)):
        dataset = OPERATORS[name](choices, dataset)
    if choices.random() < 0.3:
        dataset = dataset.batch(choices.randint(1, 5))
    dataset = dataset.with_options(seed=seed)
    dataset.set_epoch(seed % 3)
    return dataset


def check_plan(seed, folder):
    with chunk_rows(1):
        reference = build(seed, folder).with_options(threads=1, optimize=False)
        expected, states = run_with_states(reference)
    settings = random.Random(-seed)
    for _ in range(3):
        dataset = build(seed, folder).with_options(
            threads=settings.choice([1, 2, 7]),
            optimize=settings.random() < 0.8,
            memory_limit=settings.choice([None, 400_000]),
        )
        with chunk_rows(settings.choice([0, 0, 2, 5])):
            seen, own_states = run_with_states(dataset)
            assert seen == expected, dataset
            # The first restore finds any cache warm, and the second finds it cold.
            for target, saved in ((dataset, states), (build(seed, folder), own_states)):
                step = settings.randrange(len(saved))
                with restored(target, saved[step]) as iterator:
                    assert list(outcomes(iterator)) == expected[step:], (dataset, step)


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEADRACE_PLANS", 200))))
def test_a_random_plan_gives_the_same_bytes_under_any_settings(seed, folder):
    check_plan(seed, folder)


def test_random_plans_give_back_all_their_memory(folder):
    gc.collect()
    before = hr.memory_usage()["live_bytes"]
    for seed in range(40):
        check_plan(seed, folder)
    gc.collect()
    assert hr.memory_usage()["live_bytes"] <= before


def fits_lanes(dataset):
    """Tell that no step splits by rank again, runs on Ray, or would join the lanes."""
    traits = [step.traits for step in dataset._step.steps()]
    flows = [own["flow"] for own in traits]
    splits = any(own["by_rank"] for own in traits)
    return not splits and "remote" not in flows and "batch" not in flows


@functools.cache
def operator_fits_lanes(name, seed):
    return fits_lanes(OPERATORS[name](random.Random(seed), hr.Dataset.range(3, 9)))


def with_operators(choices, dataset, count):
    """Add some random operators. Each has draws of its own, since some choose among files."""
    for name in choices.choices(list(OPERATORS), k=count):
        seed = choices.random()
        if operator_fits_lanes(name, seed):
            dataset = OPERATORS[name](random.Random(seed), dataset)
    return dataset


def in_lanes(seed, folder, lanes, size, rank, world_size):
    choices = random.Random(seed)
    while not fits_lanes(source := SOURCES[choices.choice(list(SOURCES))](choices, folder)):
        pass
    share = with_operators(choices, source, choices.randint(0, 1))
    share = share.split_by_rank(rank, world_size, lanes=lanes)
    rows = with_operators(choices, share, choices.randint(1, 4)).ignore_errors(max_errors=None)
    settings = random.Random(f"{seed} {rank} {world_size}")
    rows = rows.map(hr.col().cast("int64"))  # Each rank's first element may fix another type.
    dataset = rows.batch(size // world_size).with_options(
        seed=seed, threads=settings.choice([1, 2, 7]), optimize=settings.random() < 0.8
    )
    dataset.set_epoch(seed % 3)
    return dataset


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEADRACE_PLANS", 200)) // 8))
def test_a_random_plan_in_lanes_gives_the_same_global_batches_in_every_world(seed, folder):
    settings = random.Random(-seed)
    lanes, size = settings.choice([(2, 2), (2, 4), (3, 3), (4, 2), (4, 4)])
    worlds = [count for count in range(1, 5) if lanes % count == size % count == 0]
    build = functools.partial(in_lanes, seed, folder, lanes, size)
    expected, _ = run_world(build, 1)
    with chunk_rows(settings.choice([0, 1, 2])):
        assert run_world(build, settings.choice(worlds[1:]))[0] == expected, build(0, 1)
        step, (saving, resuming) = settings.randint(0, len(expected)), settings.sample(worlds, 2)
        merged = hr.merge_states(run_world(build, saving, steps=step)[1])
        assert run_world(build, resuming, merged)[0] == expected[step:], (build(0, 1), step)


MIB = 1 << 20

# Each takes and gives rows of int64, and would hold many of them if it could.
HUNGRY_OPERATORS = [
    lambda r, d: d.prefetch(1000),
    lambda r, d: d.map(hr.col() + 1),
    lambda r, d: d.map(np.negative, r.choice([2, 8])),
    lambda r, d: d.filter(lambda row: row.argmax() % 9 != 3),
    lambda r, d: d.shuffle(r.randint(2, 4)),
    lambda r, d: d.map(hr.col().cast("int8")).map(hr.col().cast("int64")),
    lambda r, d: hr.Dataset.zip(d, d.skip(1)).map(hr.col(1)),
    lambda r, d: hr.Dataset.sample_from_datasets([d] * r.randint(2, 4)).take(64),
]


def enlarged(seed):
    """Return a random plan with 16 MiB of large elements, and how many small ones come first."""
    choices = random.Random(seed)
    lengths = [1] * choices.choice([0, 300]) + [64] * 64
    ids = np.random.default_rng(seed).integers(0, 512, sum(lengths))
    dataset = hr.Dataset.from_tensor_slices(hr.Ragged(ids, np.cumsum([0, *lengths])))
    dataset = dataset.map(hr.col().one_hot(512, "int64"))
    for operator in choices.sample(HUNGRY_OPERATORS, k=choices.randint(0, 3)):
        dataset = operator(choices, dataset)
    return dataset.prefetch(1000).with_options(seed=seed), lengths.index(64)


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEADRACE_PLANS", 200)) // 8))
def test_a_random_plan_of_large_elements_keeps_to_its_budget(seed):
    dataset, small = enlarged(seed)
    threads, limit = random.Random(-seed).choice([1, 2, 7, 32]), 8 * MIB
    tight = dataset.with_options(threads=threads, memory_limit=limit)
    gc.collect()
    # The pool counts every block apart from the run's own books, so it shows any that those miss.
    before, live, seen = hr.memory_usage()["live_bytes"], 0, []
    for number, row in enumerate(tight):
        if number in (0, small + 8):
            time.sleep(0.02)  # Lets the stages read as far ahead as they will.
        live = max(live, hr.memory_usage()["live_bytes"] - before)
        seen.append((len(row), row.argmax(), row.sum()))
    peak = tight.stats()["peak_bytes"]
    assert peak <= 1.25 * limit, dataset
    assert live <= peak + MIB, dataset  # The consumer's own row is on the pool's books alone.
    assert seen == [(len(row), row.argmax(), row.sum()) for row in enlarged(seed)[0]], dataset


def test_without_a_budget_such_a_plan_takes_more():
    with iter(enlarged(0)[0]) as iterator:
        next(iterator)
        deadline = time.monotonic() + 60
        while iterator.stats()["peak_bytes"] <= 12 * MIB:
            assert time.monotonic() < deadline
            time.sleep(0.01)
