"""Seeds, epochs, shuffles, shards and saved states."""

import itertools
import json

import numpy as np
import pytest

import headrace as hr
from headrace import Dataset

pytestmark = pytest.mark.filterwarnings("ignore:shuffle.* mixes only", "ignore:cache.* follows")


def generated(n):
    return Dataset.from_generator(range, args=(n,))


def streamed(n):
    return Dataset.range(n).filter(hr.col() >= 0)


SOURCES = pytest.mark.parametrize("source", [Dataset.range, generated])


def first(n, iterator):
    return list(itertools.islice(iterator, n))


def resumed(ds, state):
    it = iter(ds)
    it.load_state_dict(json.loads(json.dumps(state)))
    return it


@pytest.mark.parametrize("n", [0, 1, 2, 65_537, 2**18 + 1])
def test_a_full_shuffle_is_one_permutation_by_index_and_in_memory(n):
    indexed, held = (list(s(n).shuffle(seed=3).batch(n + 1)) for s in (Dataset.range, streamed))
    np.testing.assert_array_equal(indexed, held)
    np.testing.assert_array_equal(np.sort(indexed, axis=None), np.arange(n))
    if n > 2:
        assert abs(np.corrcoef(indexed[0], np.arange(n))[0, 1]) < 0.02
        assert abs(np.corrcoef(indexed[0][1:], indexed[0][:-1])[0, 1]) < 0.02


@pytest.mark.parametrize("n", [2, 3, 4, 5])
def test_every_order_of_a_short_window_is_about_as_likely(n):
    orders = list(itertools.permutations(range(n)))
    total = 400 * len(orders) * n
    (batch,) = Dataset.range(total).shuffle(n, seed=0).batch(total)
    _, counts = np.unique(batch.reshape(-1, n) % n, axis=0, return_counts=True)
    assert len(counts) == len(orders)
    assert counts.min() > 300
    assert counts.max() < 500


@SOURCES
def test_a_sized_shuffle_permutes_consecutive_windows(source):
    order = list(source(50).shuffle(20, seed=0))
    windows = [np.array(order[start : start + 20]) - start for start in (0, 20, 40)]
    assert [sorted(w) for w in windows] == [list(range(n)) for n in (20, 20, 10)]
    assert windows[0].tolist() != windows[1].tolist()
    assert order == list(streamed(50).shuffle(20, seed=0))


def test_no_two_seeds_and_epochs_share_an_order():
    datasets = [Dataset.range(40).shuffle(seed=seed) for seed in (0, 1, 2, -1)]
    datasets += [Dataset.range(40).shuffle().with_options(seed=seed) for seed in (3, 4)]
    datasets += [Dataset.range(40).shuffle() for _ in range(2)]
    assert len({tuple(ds) for ds in datasets for _ in range(3)}) == 24


@SOURCES
def test_set_epoch_gives_that_epoch_and_those_after_it(source):
    ds = source(30).shuffle()
    epochs = [list(ds) for _ in range(4)]
    ds.set_epoch(2)
    assert [list(ds), list(ds)] == epochs[2:]


def test_the_count_of_epochs_lives_with_the_random_step():
    shuffled, twin = (Dataset.range(30).shuffle(seed=0) for _ in range(2))
    for _ in range(3):
        assert np.concatenate(list(shuffled.batch(4))).tolist() == list(twin)


def test_datasets_that_share_only_a_source_count_apart():
    source = Dataset.range(30)
    train, other, twin = source.shuffle(seed=0), source.shuffle(seed=1), source.shuffle(seed=0)
    for _ in range(2):
        list(source), list(other), len(train), repr(train)
        assert list(train) == list(twin)


def test_an_iterators_epoch_is_fixed_when_it_opens():
    ds, twin = (generated(30).shuffle(seed=0) for _ in range(2))
    older, newer = iter(ds), iter(ds)
    ds.set_epoch(9)
    assert [list(newer), list(older)] == [list(twin), list(twin)][::-1]


@SOURCES
def test_each_pass_of_repeat_draws_afresh_unless_told_not_to(source):
    ds = source(30).shuffle(seed=0).repeat(2).repeat(2).batch(30)
    assert len({tuple(batch) for _ in range(2) for batch in ds}) == 8
    fixed = source(30).shuffle(seed=0, reshuffle_each_iteration=False).repeat(2).batch(30)
    assert len({tuple(batch) for _ in range(2) for batch in fixed}) == 1


def test_inner_datasets_shuffle_differently_and_follow_the_pipelines_seed():
    def build(seed):
        ds = Dataset.range(3).interleave(lambda _: Dataset.range(30).shuffle(), cycle_length=1)
        return ds.batch(30).with_options(seed=seed)

    ds, twin = build(1), build(1)
    orders = [tuple(batch) for _ in range(2) for batch in ds]
    assert orders == [tuple(batch) for _ in range(2) for batch in twin]
    assert len({*orders, *map(tuple, build(2))}) == 9


@SOURCES
def test_a_cache_holds_epoch_zero_whenever_it_is_filled(source):
    late = source(30).shuffle(seed=0).cache()
    late.set_epoch(5)
    assert list(late) == list(late) == list(source(30).shuffle(seed=0))
    after = source(30).cache().shuffle(seed=0)
    plain = source(30).shuffle(seed=0)
    assert [list(after), list(after)] == [list(plain), list(plain)]


@SOURCES
def test_an_unseeded_shuffle_before_shard_is_a_plan_error_at_iter(source):
    ds = source(30).shuffle(10).batch(2).shard(2, 0)
    with pytest.raises(hr.PlanError, match="seed"):
        iter(ds)
    assert len(list(ds.with_options(seed=0))) == 8


@SOURCES
def test_a_peek_on_one_rank_does_not_part_the_ranks(source):
    ranks = [source(31).shuffle(seed=0).shard(2, rank) for rank in range(2)]
    next(iter(ranks[0]))
    with pytest.warns(hr.PipelineWarning, match="set_epoch"):
        epochs = [[x for ds in ranks for x in ds] for _ in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(31))
    assert epochs[0] != epochs[1]


def test_shards_shuffle_differently_from_each_other():
    even, odd = (Dataset.range(60).shard(2, rank).shuffle(seed=0) for rank in range(2))
    assert [x // 2 for x in even] != [x // 2 for x in odd]


def test_random_augmentation_never_repeats_a_draw_and_is_the_same_on_one_worker():
    pixels = np.arange(2 * 4096, dtype=np.uint16).view(np.uint8).reshape(128, 128)
    crop = hr.col().random_crop(2)

    def draws(workers):
        images = Dataset.from_tensor_slices(np.broadcast_to(pixels, (40, 128, 128)))
        found = []
        for rank in range(2):
            ds = images.shard(2, rank).map((crop, crop, crop))
            ds = ds.random_map(lambda *crops, rng: (np.stack(crops), rng.random()), None, workers)
            ds = ds.with_options(seed=0, threads=workers)
            found += [(crops.tobytes(), number) for _ in range(2) for crops, number in ds]
        return found

    found = draws(workers=4)
    assert [len(set(kind)) for kind in zip(*found)] == [80, 80]
    assert found == draws(workers=1)


def test_take_and_skip_of_one_shuffle_warn_of_random_split():
    shuffled = Dataset.range(30).shuffle(seed=0)
    shuffled.take(10)
    with pytest.warns(hr.PipelineWarning, match="random_split"):
        shuffled.skip(10)
    paired = Dataset.zip(Dataset.range(30), shuffled).map(hr.col(1))
    paired.skip(10)
    with pytest.warns(hr.PipelineWarning, match="random_split"):
        paired.take(10)


@pytest.mark.parametrize("calls", [None, 2, hr.AUTOTUNE])
def test_interleave_moves_on_when_an_input_ends(calls):
    ds = Dataset.from_tensor_slices(([10, 20, 30], [12, 25, 33]))
    woven = ds.interleave(Dataset.range, cycle_length=2, block_length=2, num_parallel_calls=calls)
    assert list(woven) == [10, 11, 20, 21, 22, 23, 30, 31, 24, 32]


def test_repeat_of_an_empty_dataset_ends():
    for empty in (Dataset.range(0), generated(0), streamed(5).skip(9), generated(3).batch(4, True)):
        assert list(empty.repeat()) == list(empty.repeat().repeat()) == []
        assert list(empty.repeat(2**40)) == []


def pipeline(source, n=40):
    return source(n).shuffle(7).map(lambda x: x * 2).repeat(2).skip(3).batch(4).unbatch()


@SOURCES
def test_a_state_carries_the_drawn_seed_and_the_epoch_to_a_new_dataset(source):
    ds, fresh = pipeline(source), pipeline(source)
    ds.set_epoch(3)
    it = iter(ds)
    first(45, it)
    state = resumed(pipeline(source), it.state_dict()).state_dict()
    assert list(resumed(fresh, state)) == list(it)
    assert list(fresh) == list(ds)


@SOURCES
def test_a_state_at_the_very_end_has_nothing_left(source):
    ds = pipeline(source)
    it = iter(ds)
    first(77, it)
    last = it.state_dict()
    assert list(it) == []
    following = list(ds)
    for state in (last, it.state_dict()):
        fresh = pipeline(source)
        assert list(resumed(fresh, state)) == []
        assert list(fresh) == following


def test_a_closed_iterator_keeps_its_place():
    ds = Dataset.range(1000)
    with iter(ds) as it:
        first(5, it)
    assert next(resumed(ds, it.state_dict())) == 5


def test_a_state_is_small_and_survives_json_that_has_only_doubles():
    def build():
        return streamed(200_000).shuffle(50_000).repeat().batch(1000)

    it = iter(build())
    first(275, it)
    text = json.dumps(it.state_dict())
    assert len(text) < 2000
    rounded = json.loads(text, parse_int=lambda digits: int(float(digits)))
    np.testing.assert_array_equal(next(resumed(build(), rounded)), next(it))


def test_a_state_ignores_code_and_performance_options():
    it = iter(Dataset.range(20).map(lambda x: x).batch(4))
    next(it)
    other = Dataset.range(20).map(np.negative, num_parallel_calls=3).prefetch(2).batch(4)
    other = other.with_options(threads=1, memory_limit="1GiB", optimize=False)
    assert next(resumed(other, it.state_dict())).tolist() == [-4, -5, -6, -7]


def described(shape=(20, 2), seed=0, shard=0, skip=1):
    ds = Dataset.from_tensor_slices(np.zeros(shape)).shuffle().shard(2, shard)
    return ds.skip(skip).batch(4).with_options(seed=seed)


@pytest.mark.parametrize(
    "change", [{"shape": (21, 2)}, {"shape": (20, 3)}, {"seed": 1}, {"shard": 1}, {"skip": 2}]
)
def test_another_pipelines_state_is_a_state_error(change):
    it = iter(described())
    next(it)
    with pytest.raises(hr.StateError):
        resumed(described(**change), it.state_dict())


@pytest.mark.parametrize("state", [None, 3, "state", [], {}, {"version": 99}, {"x": object()}])
def test_what_is_no_state_is_a_state_error_and_leaves_the_iterator_running(state):
    it = iter(Dataset.range(3))
    next(it)
    with pytest.raises(hr.StateError):
        it.load_state_dict(state)
    assert list(it) == [1, 2]


def test_a_generator_that_has_grown_shorter_is_a_state_error():
    rows = list(range(10))
    ds = Dataset.from_generator(lambda: iter(rows))
    with iter(ds) as it:
        first(8, it)
    del rows[5:]
    with pytest.raises(hr.StateError, match="generator"):
        list(resumed(ds, it.state_dict()))


def test_an_unseeded_shuffle_inside_interleave_cannot_be_sharded():
    def shard(index):
        inner = Dataset.range(2).interleave(lambda i: Dataset.range(9 * i, 9 * i + 9).shuffle())
        return inner.shard(2, index)

    with pytest.raises(hr.PlanError, match="has no seed"):
        list(shard(0))
    both = [x for index in (0, 1) for x in shard(index).with_options(seed=1)]
    assert sorted(both) == list(range(18))
