import functools
import pickle

import numpy as np
import pytest

import headrace as hr
from headrace import Dataset


def draw(x, rng):
    return rng.bit_generator.random_raw() >> 1


def test_the_draws_never_change():
    """Saved states and published runs depend on these."""
    seeded = Dataset.range(3).random_map(draw, seed=7)
    derived = Dataset.range(3).random_map(draw).with_options(seed=7)
    assert [[int(x) % 10**9 for x in ds] for ds in (seeded, seeded, derived)] == [
        [823418950, 713046547, 194962282],
        [137696443, 769554906, 42043528],
        [596075433, 678182349, 833702754],
    ]


@pytest.mark.parametrize("how", [(4,), (hr.AUTOTUNE,), (2, True, "process")])
def test_the_draws_are_the_same_however_they_are_run(how):
    one, many = (Dataset.range(2000).random_map(draw, 1, *given) for given in ((), how))
    assert [list(many), list(many)] == [list(one), list(one)]


def test_no_draw_repeats_across_epochs_passes_ranks_steps_or_seeds():
    source, draws = Dataset.range(200), []
    for rank in range(2):
        for seed in (0, 1):
            ds = source.shard(2, rank).random_map(draw, seed, 4)
            draws += [*ds, *ds]
        draws += source.shard(2, rank).repeat(2).random_map(draw, 2)
        draws += source.shard(2, rank).random_map(draw, 3).repeat(2)
    draws += source.random_map(draw).with_options(seed=4)
    draws += source.random_map(draw).random_map(draw).with_options(seed=4)
    assert len(set(draws)) == len(draws) == 2000


def test_a_draw_follows_its_element_through_a_shuffle_and_a_filter():
    def drawn(ds):
        return dict(ds.random_map(lambda x, rng: (x, draw(x, rng)), seed=1))

    some = drawn(Dataset.range(99).shuffle().filter(hr.col() % 3 == 0))
    assert len(some) == 33
    assert some.items() <= drawn(Dataset.range(99)).items()


def test_neighbouring_elements_draw_independently():
    ds = Dataset.range(4000).random_map(lambda x, rng: rng.random(2), seed=0).batch(4000)
    first, second = next(iter(ds)).T
    assert abs(first.mean() - 0.5) < 0.02
    assert abs(first.var() - 1 / 12) < 0.005
    assert abs(np.corrcoef(first[1:], first[:-1])[0, 1]) < 0.05
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05


def test_the_generator_is_an_ordinary_one_that_outlives_the_call():
    kept = []
    ds = Dataset.from_tensor_slices(([1, 2], [3, 4]))
    assert list(ds.random_map(lambda a, b, *, rng: kept.append(rng) or a + b)) == [4, 6]
    assert type(kept[0]) is np.random.Generator
    assert pickle.loads(pickle.dumps(kept[0])).random() == kept[0].random()
    children = [*kept[0].spawn(2), *kept[0].spawn(1), *kept[1].spawn(1), *kept]
    assert len({rng.random() for rng in children}) == 6


def test_a_function_without_rng_is_refused():
    with pytest.raises(hr.PlanError, match=r"rng=, but its parameters are \(x\)"):
        Dataset.range(3).random_map(lambda x: x)
    with pytest.raises(hr.PlanError, match="random_map: .* is not a function"):
        Dataset.range(3).random_map(hr.col() + 1)
    assert len(list(Dataset.range(3).random_map(functools.partial(lambda x, **more: x)))) == 3


@pytest.mark.parametrize("read", [hr.read_text, lambda paths: hr.read_tokens(paths, 2, "uint8")])
def test_a_file_that_is_listed_twice_draws_afresh(tmp_path, read):
    path = tmp_path / "a.txt"
    path.write_text("a\nb\nc\n")
    assert len(set(read([path] * 3).random_map(lambda row, rng: rng.random()))) == 9
