"""Random plans give the same bytes whatever the threads, chunks, budget and restore point.

HEADRACE_PLANS sets how many plans are tried.
"""

import gc
import os
import random

import pytest
from pipelines import OPERATORS, SOURCES
from resume import chunk_rows, outcomes, restored, run_with_states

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
