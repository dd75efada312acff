"""scan, unique, group_by_window and sliding_window: their states, their memory and their errors."""

import collections
import itertools
import json
import pickle

import numpy as np
import pytest
from support.resume import outcomes, restored

import headrace as hr
from headrace import Dataset, col
from headrace._functions import scan_state


def check_restores(dataset, steps, most_bytes=3000):
    """Return the states after some counts of elements, each of which is small and resumes."""
    expected, states = list(outcomes(iter(dataset))), []
    for step in steps:
        with iter(dataset) as iterator:
            assert list(itertools.islice(outcomes(iterator), step)) == expected[:step]
            states.append(json.dumps(iterator.state_dict()))
        assert len(states[-1]) < most_bytes
        assert list(outcomes(restored(dataset, states[-1]))) == expected[step:], step
    return states


class Total:
    value = 0


def add_to_object(total, x):
    total.value += x
    return total, total.value


def add_to_plain_data(state, x):
    recent, sums, same_sums, decay = state
    recent.append(x)
    sums += x
    output = sum(recent) + same_sums[1, 0], decay * np.float32(3)
    return (recent, sums, same_sums, decay * 0.99), output


def test_scan_restores_plain_data_without_scanning_from_the_start():
    sums, seen = np.zeros((2, 3), order="F"), []
    initial = collections.deque(maxlen=3), sums, sums, 1.0
    dataset = Dataset.range(300).map(lambda x: seen.append(x) or x).scan(initial, add_to_plain_data)
    state = check_restores(dataset, [63, 64, 65, 250])[-1]
    seen.clear()
    list(restored(dataset, state))
    assert set(range(192, 300)) <= set(seen) and not sums.any()
    assert json.loads(state)["position"]["in"] == [{"n": [192]}]


@pytest.mark.parametrize(
    ("initial", "step"),
    [(Total(), add_to_object), (np.zeros(9000), lambda s, x: (s + x, s[0]))],
    ids=["an object", "a large array"],
)
def test_scan_restores_any_other_state_by_scanning_again(initial, step):
    check_restores(Dataset.range(200).scan(initial, step), [1, 150])


def test_every_kind_of_plain_state_is_saved_exactly():
    state = {
        (1, "é"): [None, True, 2**70, -0.0, float("inf"), b"\n\xff", (), {3}, frozenset([b""])],
        np.int8(2): collections.deque([np.float64(0.1), np.datetime64("2024-01-02")], 5),
        b"arrays": (np.array(1.5), np.zeros((0, 2), "?"), np.arange(12).reshape(3, 4)[::2, ::-1]),
    }
    assert repr(scan_state.load(scan_state.dump(state))) == repr(state)
    state["itself"] = state
    assert scan_state.dump(state) == b""


@pytest.mark.parametrize(
    "saved",
    [
        pickle.dumps(print),
        b'["print",[]]\n',
        b'["array","O",[1],"C"]\n12345678',
        b'["array","<f8",[1000000000000],"C"]\n',
        b'["same",0]\n',
        b"[" * 10_000,
    ],
    ids=["a pickle", "a name", "objects", "a false size", "a false reference", "too deep"],
)
def test_a_saved_state_of_scan_is_only_plain_data(saved):
    with pytest.raises(hr.StateError, match="cannot be read"):
        scan_state.load(saved)


def test_a_cache_follows_scans_initial_state(tmp_path):
    for initial in (0, 5):
        sums = Dataset.range(3).scan(initial, lambda s, x: (s + x, s)).cache(tmp_path)
        assert list(sums) == [initial, initial, initial + 1]


def test_a_cache_follows_reduce_func(tmp_path):
    for n in (1, 2):
        firsts = Dataset.range(4).group_by_window(col() % 2, lambda _, w, n=n: w.take(n), 2)
        assert len(list(firsts.cache(tmp_path))) == 2 * n


def first_of(key, window):
    return window.take(1)


def test_the_steps_can_be_pickled():
    dataset = Dataset.range(9).scan(Total(), add_to_object).unique().sliding_window(2).unbatch()
    dataset = dataset.group_by_window(bool, first_of, window_size_func=np.uint8(2).__add__)
    assert list(pickle.loads(pickle.dumps(dataset))) == list(dataset) == [1, 3, 10, 15, 28, 0]


def test_unique_compares_values_exactly():
    floats = Dataset.from_tensor_slices([0.0, -0.0, np.nan, -np.nan, 1e-320]).unique()
    assert str([float(x) for x in floats]) == "[0.0, nan, 1e-320]"
    texts = [("a", "bc"), ("ab", "c"), ("a", "bc"), ("a\0", "bc"), ("a" * 20, ""), ("a" * 20, "")]
    assert list(Dataset.from_sequence(texts).unique()) == list(dict.fromkeys(texts))
    arrays = [np.zeros(shape) for shape in [(2, 3), (3, 2), (2, 3)]]
    assert [x.shape for x in Dataset.from_sequence(arrays).unique()] == [(2, 3), (3, 2)]


def test_unique_by_columns_has_a_small_state():
    rows = Dataset.range(5000).map({"id": col(), "a": col() % 50, "b": col() % 49})
    assert [row["id"] for row in rows.unique(by=["a", "b"])] == list(range(2450))
    check_restores(rows.unique(by=["a", "b"]), [2000])


@pytest.mark.parametrize("keys", [5, 400])
def test_group_by_window_has_a_small_state_however_many_windows_are_open(keys):
    values = np.random.default_rng(0).integers(keys, size=700)
    rows = Dataset.from_tensor_slices(values).enumerate()
    rows = rows.map(lambda i, key: (i, key) if i % 97 != 50 else (i, "no number"))
    dataset = rows.group_by_window(col(1), lambda _, window: window, 3)
    states = check_restores(dataset, [100, 250, 600])
    if keys == 5:
        assert json.loads(states[-1])["position"]["in"][0]["n"][0] > 550


def test_a_window_keeps_its_origins_and_is_gone_afterwards():
    kept = []
    dataset = Dataset.range(5).group_by_window(col() % 2, lambda _, w: kept.append(w) or w, 9)
    with iter(dataset.batch(5)) as iterator:
        assert next(iterator).tolist() == [0, 2, 4, 1, 3]
        assert [origin["record"] for origin in iterator.origins()] == [0, 2, 4, 1, 3]
    with pytest.raises(hr.PlanError, match="only while reduce_func runs"):
        list(kept[0])


def windows_of(keys, size, shift, stride):
    for _, run in itertools.groupby(range(len(keys)), keys.__getitem__):
        rows = list(run)
        for first in range(0, len(rows) - (size - 1) * stride, shift):
            yield rows[first::stride][:size]


@pytest.mark.parametrize("seed", range(12))
def test_sliding_windows_stay_within_runs(seed):
    rng = np.random.default_rng(seed)
    keys = np.repeat(rng.choice(["a", "b", "c"], 9), rng.integers(1, 15, 9))
    shape = rng.integers(1, 5, 3).tolist()
    rows = Dataset.from_tensor_slices({"key": keys, "row": np.arange(len(keys))})
    expected, indexed = list(windows_of(keys, *shape)), rows.sliding_window(*shape, by="key")
    assert len(indexed) == len(expected)
    for dataset in (indexed, rows.ignore_errors().sliding_window(*shape, by=["key"])):
        assert [window["row"].tolist() for window in dataset] == expected
    assert sorted(window["row"].tolist() for window in indexed.shuffle()) == expected


@pytest.mark.parametrize(
    "choose",
    [
        lambda ds: ds.prefetch().take(90).skip(5),
        lambda ds: ds.shard(3, 1),
        lambda ds: ds.random_split([0.95, 0.05], 0)[0],
        lambda ds: ds.split_by_rank(1, 2, even=False),
        lambda ds: ds.shuffle(seed=0, reshuffle_each_iteration=False),
        lambda ds: ds.repeat_each(2).select("view", "text"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not neighbours")
def test_windows_of_arrays_are_those_of_their_stream(choose):
    table = np.arange(400.0).reshape(100, 4)
    texts, lists = list(map(str, range(100))), hr.Ragged(np.arange(200), np.arange(101) * 2)
    arrays = {"all": table, "view": table[::-1, :2], "text": texts, "lists": (lists,)}
    rows = choose(Dataset.from_tensor_slices(arrays))
    indexed, streamed = (
        ds.sliding_window(4, 3).random_map(lambda w, rng: (w, rng.random()), seed=1)
        for ds in (rows, rows.ignore_errors())
    )
    expected = list(outcomes(iter(streamed)))
    indexed.set_epoch(0)
    assert list(outcomes(iter(indexed))) == expected != []


def test_windows_by_index_shuffle_without_memory():
    windows = Dataset.range(10**12).sliding_window(100).shuffle().batch(8)
    batch = next(iter(windows.with_options(memory_limit="4MiB")))
    assert batch.shape == (8, 100) and (np.diff(batch) == 1).all() and np.ptp(batch) > 10**6


@pytest.mark.filterwarnings("ignore:.*not neighbours")
def test_runs_of_a_shuffled_input_are_found_in_each_epoch():
    rows = Dataset.from_tensor_slices({"key": np.arange(60) % 2}).shuffle()
    windows = rows.sliding_window(2, by="key")
    for _ in range(2):
        assert {tuple(window["key"]) for window in windows} == {(0, 0), (1, 1)}


def test_a_stored_plan_notices_other_runs(tmp_path):
    np.save(tmp_path / "key.npy", [1, 1, 2, 2])
    rows = hr.read_npy(tmp_path / "key.npy")
    plan = rows.sliding_window(2, by=list(rows.element_spec)).to_json()
    assert len(list(Dataset.from_json(plan))) == 2
    np.save(tmp_path / "key.npy", [1, 2, 2, 2])
    with pytest.raises(hr.PlanError, match="may have changed"):
        list(Dataset.from_json(plan))


@pytest.mark.parametrize(
    "hungry",
    [
        lambda ds: ds.unique(),
        lambda ds: ds.group_by_window(col(), first_of, 2),
        lambda ds: ds.group_by_window(col() % 2, first_of, 10**9),
        lambda ds: ds.sliding_window(10**9),
        lambda ds: ds.ignore_errors().sliding_window(10**9),
    ],
)
def test_what_a_step_remembers_counts_against_the_limit(hungry):
    dataset = hungry(Dataset.range(10**12))
    limited = dataset.batch(10_000).with_options(memory_limit="4MiB")
    with pytest.raises(hr.Error, match="memory limit of 4"):
        collections.deque(limited, 0)


def chosen(choices):
    return Dataset.choose_from_datasets([Dataset.range(3)], Dataset.from_tensor_slices(choices))


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda ds: ds.scan(0, lambda s, x: x), TypeError, r"not \(new_state, output\)"),
        (lambda ds: ds.unique(by="a"), hr.PlanError, "has no columns"),
        (lambda ds: ds.map({"b": col()}).sliding_window(2, by="a"), hr.PlanError, 'are "b"'),
        (lambda ds: ds.unique(by=[]), hr.PlanError, "must be a column's name"),
        (lambda ds: ds.sliding_window(2, 0), hr.PlanError, "shift is 0"),
        (lambda ds: ds.map(np.arange).sliding_window(2), hr.DataError, "within one window"),
        (lambda ds: ds.group_by_window(float, first_of, 2), hr.PlanError, "the key is float64"),
        (lambda ds: ds.group_by_window(int, first_of), hr.PlanError, "either window_size or"),
        (lambda ds: ds.group_by_window(int, first_of, None, int), hr.DataError, "window_size of 0"),
        (lambda ds: ds.group_by_window(int, lambda k, w: k, 1), hr.PlanError, "return a Dataset"),
        (lambda ds: ds.batch(2).rebatch([1, 0]), hr.PlanError, "each from 1"),
        (lambda ds: chosen([0, 1]), hr.DataError, "numbered from 0 to 0"),
        (lambda ds: chosen([0.5]), hr.PlanError, "must be one integer"),
        (lambda ds: ds.apply(len), hr.PlanError, "not a Dataset"),
        (lambda ds: ds.take(1, count=1), TypeError, "both 'n' and 'count'"),
        (lambda ds: ds.batch(), TypeError, "missing the argument 'n'"),
    ],
)
def test_a_mistake_is_named(mistake, error, words):
    with pytest.raises(error, match=words):
        list(mistake(Dataset.range(4)))


@pytest.fixture
def series(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("x\n1\n2\n3\n4\n")
    return tmp_path


def test_windows_of_elements_that_are_not_neighbours_give_a_warning(series, recwarn):
    for dataset, cure in [
        (Dataset.range(9).split_by_rank(0, 2).map(col() + 1), "Move split_by_rank after"),
        (hr.read_csv(series).shard(2, 0), "Move shard after"),
        (Dataset.range(9).shuffle(), "Move shuffle after"),
        (hr.read_csv(series, shuffle_files=True), "cycle_length=1"),
    ]:
        with pytest.warns(hr.PipelineWarning, match=f"not neighbours.*{cure}"):
            dataset.sliding_window(2)
    recwarn.clear()
    hr.read_csv(series, shuffle_files=True, cycle_length=1).sliding_window(2)
    hr.read_csv(series).split_by_rank(0, 2).sliding_window(2)
    Dataset.range(9).batch(3).shuffle(2).unbatch().sliding_window(2)
    assert not recwarn.list


def test_no_advice_moves_a_split_to_where_it_changes_the_elements(series):
    rows = hr.read_csv(series)
    for dataset, advice in [
        (rows.sliding_window(2), "Do not move it before sliding_window"),
        (rows.unique().map(col("x")), "Do not move it before unique"),
        (Dataset.range(9).sliding_window(2).map(col() + 1), "straight after sliding_window"),
    ]:
        with pytest.warns(hr.PipelineWarning, match=advice):
            dataset.split_by_rank(0, 2)
