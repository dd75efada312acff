"""zip, concatenate, sample_from_datasets, enumerate, flat_map and random_split."""

import json
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.resume import Planted, damaged, outcomes, resealed

import headrace as hr
from headrace import Dataset, TensorSpec

pytestmark = pytest.mark.filterwarnings("error")

sample = Dataset.sample_from_datasets


def generated(*bounds):
    return Dataset.from_generator(range, args=bounds)


def streamed(*bounds):
    return Dataset.range(*bounds).filter(hr.col() >= 0)


SOURCES = pytest.mark.parametrize("source", [Dataset.range, streamed, generated])


def failing_at(ds, *bad):
    def check(x):
        if x in bad:
            raise Planted(int(x))
        return x

    return ds.map(check)


def slots(ds):
    """Return True for each element, and the message for each failed one."""
    return [outcome[1] if outcome[0] == "Planted" else True for outcome in outcomes(iter(ds))]


def whole(ds):
    (batch,) = ds.batch(10**6)
    return batch


@SOURCES
def test_a_step_that_is_used_twice_has_one_order_and_two_steps_have_two(source):
    shuffled = source(50).shuffle()
    aligned = Dataset.zip(shuffled, shuffled.map(hr.col() * 2))
    (x, doubled), (later, _) = whole(aligned), whole(aligned)
    assert (doubled == 2 * x).all()
    assert x.tolist() != later.tolist()
    base = source(50)
    x, y = whole(Dataset.zip(base.shuffle(), base.shuffle()))
    assert x.tolist() != y.tolist()


def test_a_shuffle_stays_aligned_when_select_moves_ahead_of_it(tmp_path):
    pq.write_table(pa.table({"a": range(40), "b": range(40)}), tmp_path / "t.parquet")
    rows = hr.read_parquet(tmp_path / "t.parquet").shuffle(40)
    a, b = whole(Dataset.zip(rows.select("a"), rows.select("b")))
    assert a["a"].tolist() == b["b"].tolist() != list(range(40))


def test_a_cache_that_another_pipeline_filled_changes_nothing():
    def joined(warm):
        with pytest.warns(hr.PipelineWarning, match="cache"):
            cached = Dataset.range(30).shuffle().cache().with_options(seed=1)
        if warm:
            list(cached)
            cached.set_epoch(0)
        return list(Dataset.zip(Dataset.range(30).shuffle(), cached))

    assert joined(warm=True) == joined(warm=False)


def test_elements_of_different_inputs_draw_differently():
    ds = Dataset.range(20)
    for joined in (ds.concatenate(ds), sample([ds.repeat(), ds.repeat()]).take(40)):
        assert len(set(joined.random_map(lambda x, rng: rng.random()))) == 40


def test_options_epochs_and_seed_checks_cover_every_input():
    def build():
        second = Dataset.range(30).shuffle().with_options(seed=4)
        return Dataset.zip(Dataset.range(30), second), second

    (joined, _), (twin, second) = build(), build()
    list(joined), list(second)
    assert list(joined) == list(twin)
    unseeded = Dataset.range(30).shuffle()
    for ds in (
        Dataset.range(30).concatenate(unseeded).shard(2, 0),
        Dataset.zip(Dataset.range(30), unseeded.shard(2, 0)),
        sample([Dataset.range(3), Dataset.range(3)]).shard(2, 0),
    ):
        with pytest.raises(hr.PlanError, match="seed"):
            iter(ds)


def test_joins_of_indices_read_only_what_is_kept():
    huge = Dataset.range(2**60)
    _, rest = huge.random_split([0.5, 0.5], seed=0)
    ds = Dataset.zip(huge.concatenate(huge), rest.enumerate()).shuffle(seed=0).take(100)
    number, (again, member) = whole(ds)
    assert number.tolist() == again.tolist()
    assert (abs(member - 2 * number) < 128).all()
    with iter(ds) as it:
        list(it)
        assert [stage["elements"] for stage in it.stats()["stages"]] == [200] + [100] * 6


def test_a_join_gives_the_same_order_and_draws_by_index_and_as_a_stream():
    def build(source):
        part = source(300).random_split([0.7, 0.3], seed=2)[1]
        ds = Dataset.zip(source(50).concatenate(part), source(200)).enumerate().shuffle(seed=1)
        return ds.random_map(lambda i, pair, rng: (i, *pair, rng.random()), seed=1)

    assert list(build(Dataset.range)) == list(build(streamed))


def test_sequences_are_joined_as_streams():
    a, b = Dataset.from_sequence([5, 6, 7]), Dataset.from_sequence([8, 9])
    assert list(Dataset.zip(a, b).enumerate()) == [(0, (5, 8)), (1, (6, 9))]
    assert sorted(a.concatenate(b).shuffle()) == [5, 6, 7, 8, 9]
    assert sorted(x for part in a.random_split([0.5, 0.5], 0) for x in part) == [5, 6, 7]


def test_a_failed_element_keeps_its_slot():
    a, b = failing_at(Dataset.range(4), 1), failing_at(Dataset.range(10, 14), 11, 12)
    assert slots(Dataset.zip(a, b)) == [True, "1", "12", True]
    assert list(Dataset.zip(a, b).ignore_errors()) == [(0, 10), (3, 13)]
    assert slots(a.concatenate(b)) == [True, "1", True, True, True, "11", "12", True]
    assert list(a.enumerate().ignore_errors()) == [(0, 0), (2, 2), (3, 3)]
    for build in (
        lambda ds: sample([ds, ds.map(hr.col() + 100)], seed=0, stop_on_empty_dataset=True),
        lambda ds: ds.random_split([0.5, 0.5], seed=0)[0],
    ):
        clean = list(build(Dataset.range(40)))
        damaged = build(failing_at(Dataset.range(40), *range(0, 40, 3)))
        assert list(damaged.ignore_errors()) == [x for x in clean if x % 100 % 3]


def test_a_cache_that_a_join_filled_replays_the_exception_itself():
    cached = failing_at(Dataset.range(3), 1).cache()
    assert slots(Dataset.range(1).concatenate(cached)) == [True, True, "1", True]
    assert slots(cached) == [True, "1", True]


def test_batches_of_different_sizes_are_zipped_and_numbered_whole():
    texts = Dataset.from_arrow(pa.table({"ids": [[1], [2, 3], []], "text": ["a", "b", "c"]}))
    ds = Dataset.zip(Dataset.range(9).batch(3, True), texts.batch(2)).enumerate()
    (zero, (x, batch)), (one, (_, last)) = ds
    assert (zero, one, x.tolist(), last["text"].tolist()) == (0, 1, [0, 1, 2], ["c"])
    assert batch["ids"].to_dense().tolist() == [[1, 0], [2, 3]]
    assert ds.element_spec[1][0] == TensorSpec((3,), "int64")
    numbered = Dataset.range(4).batch(2, True).enumerate()
    assert pa.RecordBatchReader.from_stream(numbered).read_all().to_pydict() == {
        "0": [0, 1],
        "1": [[0, 1], [2, 3]],
    }


def test_merged_inputs_are_widened_to_one_type():
    narrow = Dataset.from_tensor_slices({"x": np.ones((2, 3), np.uint8), "y": np.ones(2, "f4")})
    wide = Dataset.from_tensor_slices({"y": np.full(1, 0.1), "x": np.full((1, 2), -300, "i2")})
    for ds in (narrow.concatenate(wide), narrow.cache().concatenate(wide)):
        assert ds.element_spec == {
            "x": TensorSpec((None,), "int16"),
            "y": TensorSpec((), "float64"),
        }
        rows = [(row["x"].dtype, row["x"].tolist(), row["y"]) for row in ds]
        assert rows == [("int16", [1, 1, 1], 1.0)] * 2 + [("int16", [-300, -300], 0.1)]


def test_batches_are_merged_with_batches_and_with_tensors():
    batches = Dataset.range(4).batch(2, True)
    ds = batches.concatenate(Dataset.range(4, 7).batch(3)).map(hr.col().one_hot(8))
    assert [batch.shape for batch in ds] == [(2, 8), (2, 8), (3, 8)]
    mixed = batches.concatenate(Dataset.from_tensor_slices([[4, 5]]))
    assert whole(mixed).tolist() == [[0, 1], [2, 3], [4, 5]]


def test_unlike_inputs_behind_a_function_are_a_plan_error_that_cannot_be_ignored():
    words = Dataset.range(9).map(str)
    for ds in (generated(9).concatenate(words), sample([words, generated(9)], seed=0)):
        with pytest.raises(hr.PlanError, match="string"):
            list(ds.ignore_errors())


@pytest.mark.parametrize("weights", [None, [7, 2, 1], [1e-9, 0, 3e-9], list(range(20))])
def test_sampling_follows_the_weights_and_keeps_each_inputs_order(weights):
    shares = np.array(weights or [1, 1, 1]) / sum(weights or [3])
    inputs = [Dataset.range(k * 10**6, (k + 1) * 10**6) for k in range(len(shares))]
    values = whole(sample(inputs, weights, seed=0).take(100_000))
    which = values // 10**6
    np.testing.assert_allclose(np.bincount(which) / len(which), shares, atol=0.006)
    assert abs(np.mean(which[1:] == which[:-1]) - (shares**2).sum()) < 0.01
    for k, share in enumerate(shares):
        own = values[which == k] % 10**6
        assert (own == np.arange(len(own))).all()
        assert share or not len(own)


@SOURCES
def test_when_an_input_ends_the_rest_go_on_with_a_warning_or_all_stop(source):
    inputs = [source(3), source(100, 150), source(0)]
    with pytest.warns(hr.PipelineWarning, match=r"repeat\(\)") as caught:
        assert sorted(sample(inputs, seed=0)) == [0, 1, 2, *range(100, 150)]
    assert len(caught) == 1
    assert len(sample([Dataset.range(n) for n in (3, 50, 7)], [1, 2, 0])) == 53
    stopped = list(sample(inputs[:2], seed=0, stop_on_empty_dataset=True))
    assert [x for x in stopped if x < 100] == [0, 1, 2]
    assert len(stopped) < 30


def test_each_epoch_and_pass_samples_afresh():
    inputs = [Dataset.range(k, k + 1).repeat() for k in range(2)]
    ds = sample(inputs, seed=0).take(64).repeat(2).batch(64)
    assert len({tuple(batch) for _ in range(2) for batch in ds}) == 4


def test_the_draws_that_states_depend_on_never_change():
    inputs = [Dataset.range(k, k + 1).repeat() for k in range(3)]
    drawn = sample(inputs, [0.5, 0.3, 0.2], seed=0).take(12)
    assert list(drawn) == [2, 2, 0, 1, 0, 2, 0, 2, 0, 2, 1, 0]
    _, held_out = Dataset.range(130).random_split([0.9, 0.1], seed=0)
    assert list(held_out) == [22, 26, 29, 32, 39, 44, 48, 68, 76, 104, 109, 110, 116]


@pytest.mark.parametrize("n", [0, 1, 10, 63, 64, 65, 1000, 20_001])
@pytest.mark.parametrize("fractions", [[1], [0.8, 0.2], [0.001, 0, 0.899, 0.1], [1 / 7] * 7])
def test_a_split_is_exact_disjoint_and_the_same_for_every_source_and_epoch(n, fractions):
    def values(ds):
        return [x for batch in ds.batch(5000) for x in batch.tolist()]

    parts = Dataset.range(n).random_split(fractions, seed=3)
    members = list(map(values, parts))
    assert sorted(x for part in members for x in part) == list(range(n))
    assert members == list(map(values, parts)) == list(map(sorted, members))
    assert members == list(map(values, streamed(n).random_split(fractions, seed=3)))
    assert list(map(len, parts)) == list(map(len, members))
    np.testing.assert_allclose(list(map(len, parts)), np.multiply(fractions, n), atol=1.99)
    if n == 1000 and len(fractions) < 7:
        assert list(map(len, parts)) == [round(f * n) for f in fractions]


def test_every_element_is_as_likely_to_fall_in_a_small_part():
    parts = (Dataset.range(200).random_split([0.995, 0.005], seed)[1] for seed in range(400))
    counts, _ = np.histogram([x for part in parts for x in part], bins=4, range=(0, 200))
    assert counts.sum() == 400
    assert 70 < counts.min() <= counts.max() < 130


def test_a_split_of_batches_keeps_them_whole():
    parts = Dataset.range(20).batch(2).random_split([0.8, 0.2], seed=0)
    assert [len(list(part)) for part in parts] == [8, 2]
    assert sorted(batch[0] for part in parts for batch in part) == list(range(0, 20, 2))


def test_a_split_of_datasets_that_a_function_shuffles_is_a_plan_error():
    ds = Dataset.range(3).flat_map(lambda _: Dataset.range(9).shuffle())
    with pytest.raises(hr.PlanError, match="Split first"):
        list(ds.random_split([0.5, 0.5], seed=0)[0])


def diamond():
    shuffled = Dataset.range(40).random_split([0.5, 0.5], seed=1)[0].shuffle()
    mixed = sample([shuffled.repeat(), Dataset.range(5).repeat()], [3, 1])
    return Dataset.zip({"a": shuffled, "b": (mixed, shuffled.concatenate(shuffled).enumerate())})


def test_json_and_pickles_keep_shared_steps_shared():
    ds = diamond()
    copies = Dataset.from_json(ds.to_json()), pickle.loads(pickle.dumps(ds))
    assert [step["op"] for step in json.loads(ds.to_json())["steps"]].count("shuffle") == 1
    epochs = [list(ds), list(ds)]
    for copy in copies:
        assert [list(copy), list(copy)] == epochs
        assert copy.to_json() == ds.to_json()


def test_a_state_carries_the_drawn_seed_to_every_input():
    ds, fresh = diamond(), diamond()
    with iter(ds) as it, iter(fresh) as resumed:
        next(it)
        resumed.load_state_dict(it.state_dict())
        assert [list(resumed), list(fresh)] == [list(it), list(ds)]


def test_a_damaged_position_is_refused_or_runs():
    part = streamed(99).random_split([0.5, 0.5], seed=0)[0]
    mixed = sample([part, part.concatenate(part)], seed=0, stop_on_empty_dataset=True)
    it = iter(Dataset.zip(mixed.enumerate(), Dataset.range(30)))
    for _ in range(9):
        next(it)
    state, refused = it.state_dict(), 0
    for position in damaged(state["position"], ({}, [], -1, 2, 2**62, 2**63 - 1)):
        try:
            it.load_state_dict(resealed(state, position=position))
            assert len(list(it)) <= 30
        except hr.StateError:
            refused += 1
    assert refused > 50


def test_a_state_of_inputs_that_are_wired_otherwise_is_a_state_error():
    a, b = Dataset.range(5), Dataset.range(9)
    with pytest.raises(hr.StateError):
        iter(Dataset.zip(a, b, a)).load_state_dict(iter(Dataset.zip(a, b, b)).state_dict())


def test_long_chains_run_and_a_shared_step_is_described_once():
    chain = doubled = Dataset.range(1)
    for n in range(1, 400):
        chain = chain.concatenate(Dataset.range(n, n + 1))
    assert list(pickle.loads(pickle.dumps(chain))) == list(range(400))
    for _ in range(50):
        doubled = doubled.concatenate(doubled)
    assert len(Dataset.from_json(doubled.to_json())) == 2**50


def test_repr_shows_the_plan_its_arguments_and_its_types():
    rows = Dataset.from_tensor_slices({"x": np.ones((6, 2), "f4")}).take(5)
    ds = Dataset.zip(rows.map(hr.col("x") * 2), rows.map(len)).batch(4)
    assert repr(ds).splitlines() == [
        "<Dataset of 2 elements",
        '  from_tensor_slices()              -> {"x": float32[2]}',
        '  d1 = take(n=5)                    -> {"x": float32[2]}',
        "  d2 = map(col('x') * 2)            -> float32[2]",
        "  d3 = map(d1, len)                 -> ?",
        "  zip(d2, d3)                       -> ?",
        "  batch(n=4, drop_remainder=False)  -> ?",
        ">",
    ]


def test_a_dataset_that_is_joined_to_itself_many_times_opens_at_once():
    doubled = hr.Dataset.range(3)
    for _ in range(50):
        doubled = doubled.concatenate(doubled.skip(0))
    assert list(doubled.skip(3 * 2**50 - 4)) == [2, 0, 1, 2]
