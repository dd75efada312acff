"""on_ray under the restore-at-every-step tester, and at any place in a random plan."""

import gc
import os
import random

import pytest
from pipelines import OPERATORS, SOURCES
from pipelines.basic import fail_on_some, shards
from support.resume import check_resume, chunk_rows, outcomes, restored, run_with_states

import headrace as hr

pytestmark = [
    pytest.mark.usefixtures("warm_actors"),
    pytest.mark.filterwarnings("ignore::headrace.PipelineWarning"),
]
Dataset = hr.Dataset

BUILDS = {
    "rows": lambda folder: Dataset.range(11).shuffle().on_ray(3),
    "failures": lambda folder: Dataset.range(12).map(fail_on_some).batch(2).on_ray(2),
    "files": lambda folder: (
        hr.read_webdataset(shards(folder), shuffle_files=True)
        .map(hr.col("cls"))
        .shuffle(4)
        .on_ray(2)
        .batch(3)
    ),
    "unequal shares": lambda folder: (
        Dataset.range(9).filter(lambda x: x % 3 == 1 or x == 2).on_ray(3).repeat(2)
    ),
    "a fixed type": lambda folder: Dataset.range(6).map(lambda x: 0.5 if x < 2 else 1).on_ray(2),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.mark.parametrize("name", BUILDS)
def test_it_resumes_at_every_step(name, folder):
    check_resume(lambda: BUILDS[name](folder))


def test_a_state_is_for_one_count_of_actors():
    with iter(Dataset.range(9).on_ray(2)) as iterator:
        next(iterator)
        with pytest.raises(hr.StateError, match=r"was on_ray\(2\) .* now on_ray\(3\)"):
            iter(Dataset.range(9).on_ray(3)).load_state_dict(iterator.state_dict())


def build(seed, folder):
    choices = random.Random(seed)
    dataset = SOURCES[choices.choice(list(SOURCES))](choices, folder)
    names = choices.choices(list(OPERATORS), k=choices.randint(1, 4))
    before = choices.randint(1, len(names))
    for name in names[:before]:
        dataset = OPERATORS[name](choices, dataset)
    dataset = dataset.on_ray(choices.randint(2, 3))
    for name in names[before:]:
        dataset = OPERATORS[name](choices, dataset)
    return dataset.with_options(seed=seed)


def check_plan(seed, folder):
    with chunk_rows(1):
        expected, states = run_with_states(build(seed, folder).with_options(optimize=False))
    seen, own_states = run_with_states(build(seed, folder).with_options(memory_limit=2_000_000))
    assert seen == expected
    for saved in (states, own_states):
        step = random.Random(-seed).randrange(len(saved))
        with restored(build(seed, folder), saved[step]) as iterator:
            assert list(outcomes(iterator)) == expected[step:], step


@pytest.mark.parametrize("seed", range(int(os.environ.get("HEADRACE_PLANS", 25))))
def test_a_random_plan_gives_the_same_bytes_under_any_settings(seed, folder):
    check_plan(seed, folder)


def test_random_plans_give_back_all_their_memory(folder):
    gc.collect()
    before = hr.memory_usage()["live_bytes"]
    for seed in range(5):
        check_plan(seed, folder)
    gc.collect()
    assert hr.memory_usage()["live_bytes"] <= before
