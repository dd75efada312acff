"""States that pass between ranks, and between worlds of different sizes."""

import itertools
import json

import numpy as np
import pytest
from support import numbered_files
from support.resume import outcomes, restored, run_with_states

import headrace as hr
from headrace import Dataset, col

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")

COUNT = 29


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    def files(kind, **options):
        read = numbered_files.write(tmp_path_factory.mktemp(kind), kind, [7, 1, 12, 4, 5])
        return lambda: read(shuffle_files=True, seed=2, **options)

    def rows():
        return Dataset.from_tensor_slices({"n": np.arange(COUNT)})

    return {
        "indexed": lambda: rows().shuffle(seed=1),
        "sequence": lambda: Dataset.from_sequence([{"n": n} for n in range(COUNT)]).shuffle(seed=1),
        "mapped": lambda: rows().shuffle(seed=1).with_columns(m=col("n")),
        "generator": lambda: Dataset.from_generator(lambda: ({"n": n} for n in range(COUNT))),
        "cache": lambda: rows().cache().shuffle(seed=1),
        "tfrecord": files("tfrecord", cycle_length=2),
        "parquet": files("parquet"),
    }


ELASTIC = {
    "nothing": lambda d: d,
    "batch": lambda d: d.select("n").map(lambda row: row).batch(4).prefetch(2),
    "padded_batch": lambda d: d.enumerate().map(lambda _, row: row).padded_batch(3),
    "take": lambda d: d.take(99).batch(5),
}
ALIKE = {
    "shuffle": lambda d: d.shuffle(4).batch(3),
    "repeat": lambda d: d.repeat().batch(4).take(6),
    "unbatch": lambda d: d.skip(1).batch(2).batch(2, drop_remainder=True).unbatch(),
}
KINDS = ["indexed", "mapped", "generator", "cache", "tfrecord", "parquet"]


def check_across_ranks(build, world):
    runs = [run_with_states(build(rank)) for rank in range(world)]
    for saver, (_, states) in enumerate(runs):
        rank = (saver + 1) % world
        for step, state in enumerate(states):
            with restored(build(rank), state) as iterator:
                assert list(outcomes(iterator)) == runs[rank][0][step:], (saver, step)
    return runs


@pytest.mark.parametrize("after", [*ELASTIC, *ALIKE])
@pytest.mark.parametrize("kind", KINDS)
def test_any_ranks_state_restores_every_rank(kind, after, sources):
    later = (ELASTIC | ALIKE)[after]
    runs = check_across_ranks(lambda rank: later(sources[kind]().split_by_rank(rank, 2)), 2)
    assert runs[0][1] == runs[1][1]


@pytest.mark.parametrize("after", ELASTIC)
@pytest.mark.parametrize("kind", ["indexed", "generator", "tfrecord"])
def test_it_does_so_too_where_ranks_differ_by_a_sample(kind, after, sources):
    check_across_ranks(
        lambda rank: ELASTIC[after](sources[kind]().split_by_rank(rank, 3, False)), 3
    )


def test_a_mixture_of_splits_stays_in_step(sources):
    def build(rank):
        parts = [
            sources[kind]().select("n").split_by_rank(rank, 2) for kind in ("indexed", "parquet")
        ]
        return Dataset.sample_from_datasets(parts, stop_on_empty_dataset=True).batch(4)

    (first, _), (second, _) = check_across_ranks(build, 2)
    assert len(first) == len(second)


@pytest.mark.parametrize(
    ("even", "later", "name"),
    [
        (True, lambda d: d.filter(col("n") % 3 != 0), "filter"),
        (True, lambda d: d.take_while(col("n") >= 0), "take_while"),
        (True, lambda d: d.map(col("n").reshape((1,))).pack(None, 2), "pack"),
        (True, lambda d: d.ignore_errors(), "ignore_errors"),
        (False, lambda d: d.shuffle(3), "shuffle"),
        (False, lambda d: d.repeat(2), "repeat"),
    ],
)
def test_after_a_filter_each_rank_needs_its_own_state(even, later, name, sources):
    def build(rank):
        return later(sources["parquet"]().split_by_rank(rank, 2, even))

    seen, states = run_with_states(build(0))
    assert list(outcomes(restored(build(0), states[2]))) == seen[2:]
    with pytest.raises(hr.StateError, match=f"of rank 0.*is rank 1.*{name}.*one state per rank"):
        restored(build(1), states[2])
    assert list(outcomes(restored(build(1), states[0]))) == list(outcomes(iter(build(1))))


def samples(elements):
    return [int(n) for element in elements for n in np.ravel(element["n"])]


def through_worlds(build, worlds, steps):
    """Run some steps in each world but the last, which finishes. Return each rank's samples."""
    state, seen = None, []
    for number, world in enumerate(worlds, 1):
        ranks = [build(rank, world) for rank in range(world)]
        iterators = [restored(rank, state) if state else iter(rank) for rank in ranks]
        most = steps if number < len(worlds) else None
        seen.append([samples(itertools.islice(iterator, most)) for iterator in iterators])
        state = json.dumps(iterators[0].state_dict())
    return seen


@pytest.mark.parametrize("after", ELASTIC)
@pytest.mark.parametrize("kind", ["indexed", "sequence", "mapped"])
def test_an_indexed_source_resumes_on_another_number_of_ranks(kind, after, sources):
    order = samples(sources[kind]())
    for worlds, steps, even in itertools.product([(2, 3), (3, 1, 2)], [1, 2], [True, False]):

        def build(rank, world, even=even):
            return ELASTIC[after](sources[kind]().split_by_rank(rank, world, even))

        seen = through_worlds(build, worlds, steps)
        flat = sorted(n for world in seen for rank in world for n in rank)
        assert flat == sorted(order[: len(flat)])
        assert COUNT - len(flat) < (worlds[-1] if even else 1)
        assert not even or all(len(set(map(len, world))) == 1 for world in seen)


def test_later_passes_and_joins_resume_on_another_number_of_ranks():
    def build(rank, world):
        parts = (Dataset.range(first, first + 12).split_by_rank(rank, world) for first in (0, 12))
        both = Dataset.concatenate(*parts)
        return Dataset.zip({"n": both, "same": both}).repeat(2).batch(3)

    seen = through_worlds(build, (2, 3), 3)
    assert sorted(n for world in seen for rank in world for n in rank) == sorted([*range(24)] * 2)


@pytest.mark.parametrize(
    ("kind", "later", "reason"),
    [
        ("parquet", lambda d: d, "its source is not read by index"),
        ("generator", lambda d: d, "its source is not read by index"),
        ("cache", lambda d: d, "it shuffles a cache"),
        ("indexed", lambda d: d.shuffle(), "shuffle follows split_by_rank"),
        ("indexed", lambda d: d.filter(col("n") > 0), "filter.* follows split_by_rank"),
        ("indexed", lambda d: d.take_while(col("n") >= 0), "take_while.* follows split_by_rank"),
    ],
)
def test_anything_else_refuses_another_world_in_mid_epoch(kind, later, reason, sources):
    def build(world):
        return later(sources[kind]().split_by_rank(0, world))

    with iter(build(2)) as iterator:
        next(iterator)
        with pytest.raises(hr.StateError, match=f"world_size of 2, which is now 3.*{reason}"):
            restored(build(3), json.dumps(iterator.state_dict()))
        list(iterator)
        finished = json.dumps(iterator.state_dict())
    resumed, unbroken = build(3), build(3)
    assert list(restored(resumed, finished)) == []
    unbroken.set_epoch(1)
    assert samples(resumed) == samples(unbroken)


@pytest.mark.parametrize("cycle", [1, 2, 3, 8])
def test_a_count_finds_its_place_in_any_weave(cycle, tmp_path):
    read = numbered_files.write(tmp_path, "txt", [1, 9, 2, 2, 14, 1, 1, 5, 3, 11, 1, 6])
    check_across_ranks(lambda rank: read(cycle_length=cycle).split_by_rank(rank, 2), 2)
