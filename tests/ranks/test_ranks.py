"""split_by_rank: who gets what, and how a process learns its rank."""

import itertools
import json
import pickle
import warnings

import numpy as np
import pytest
from support import numbered_files
from support.numbered_files import FORMATS, numbers
from support.resume import chunk_rows

import headrace as hr
from headrace import Dataset, col

quietly = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")


@pytest.fixture
def launch(monkeypatch):
    def set_variables(rank, world_size):
        for name, value in (("RANK", rank), ("WORLD_SIZE", world_size)):
            monkeypatch.setenv(name, "" if value is None else str(value))

    return set_variables


def warnings_of(run):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run()
    return [str(warning.message) for warning in caught if warning.category is hr.PipelineWarning]


def test_five_samples_on_two_ranks():
    five = Dataset.range(5)
    assert [list(five.split_by_rank(rank, 2)) for rank in (0, 1)] == [[0, 2], [1, 3]]
    assert [list(five.split_by_rank(rank, 2, even=False)) for rank in (0, 1)] == [[0, 2, 4], [1, 3]]


@quietly
@pytest.mark.parametrize("rows", [0, 1, 3])
@pytest.mark.parametrize(
    "kind",
    [
        lambda d: d,
        lambda d: d.shuffle(seed=1),
        lambda d: d.filter(col() >= 0),
        lambda d: d.cache().shuffle(seed=1),
        lambda d: d.batch(1),
    ],
    ids=["indexed", "shuffled", "stream", "cache", "batches"],
)
def test_each_rank_keeps_every_nth_element(kind, rows):
    for count, world, even in itertools.product([0, 2, 12, 13], [1, 3, 5], [True, False]):
        whole = np.ravel(list(kind(Dataset.range(count)))).tolist()
        kept = whole[: count - count % world] if even else whole
        for rank in range(world):
            with chunk_rows(rows):
                share = kind(Dataset.range(count)).split_by_rank(rank, world, even)
                assert np.ravel(list(share)).tolist() == kept[rank::world]


def test_a_source_that_is_read_by_index_loads_only_its_share():
    loaded = []

    class Samples:
        def __len__(self):
            return 11

        def __getitem__(self, i):
            loaded.append(i)
            return i

    share = Dataset.from_sequence(Samples()).shuffle(seed=0).split_by_rank(1, 3)
    assert len(share) == 3
    assert list(share) == loaded and len(loaded) == 3


@pytest.mark.parametrize("sizes", [[9], [7, 2, 12], [3, 0, 1, 1]], ids=str)
@pytest.mark.parametrize("kind", FORMATS)
def test_each_rank_takes_one_run_of_a_readers_records(kind, sizes, tmp_path):
    read, total = numbered_files.write(tmp_path, kind, sizes), sum(sizes)
    for world in (2, 4):
        each = total // world
        for rank, run in enumerate(np.array_split(np.arange(total), world)):
            even, all_once = (read().split_by_rank(rank, world, even) for even in (True, False))
            assert (len(even), len(all_once)) == (each, len(run))
            assert numbers(even) == list(range(rank * each, (rank + 1) * each))
            assert numbers(all_once) == run.tolist()


@pytest.mark.parametrize("kind", ["tar", "parquet"])
def test_the_runs_are_cut_from_each_epochs_order_of_files(kind, tmp_path):
    read = numbered_files.write(tmp_path, kind, [7, 2, 12, 5, 9])
    whole = read(shuffle_files=True, seed=3, cycle_length=1)
    ranks = [read(shuffle_files=True, seed=3).split_by_rank(rank, 3) for rank in range(3)]
    epochs = [[set(numbers(share)) for share in ranks] for _ in range(3)]
    for shares in epochs:
        order = numbers(whole)
        assert shares == [set(order[first : first + 11]) for first in (0, 11, 22)]
    assert epochs[0] != epochs[1] != epochs[2]


def test_a_run_is_woven_as_its_files_would_be(tmp_path):
    read = numbered_files.write(tmp_path, "tar", [2, 5, 3, 10])
    assert numbers(read(cycle_length=2).split_by_rank(0, 2)) == [0, 2, 1, 3, 4, 7, 5, 8, 6, 9]


def test_steps_that_keep_a_readers_records_do_not_hide_it(tmp_path):
    rows = numbered_files.write(tmp_path, "parquet", [20])()
    shown = rows.with_options(threads=1).select("n").prefetch(2)
    assert numbers(shown.split_by_rank(1, 2)) == list(range(10, 20))
    assert numbers(rows.split_by_rank(1, 2).select("n")) == list(range(10, 20))
    assert numbers(rows.split_by_rank(1, 2).split_by_rank(1, 3, even=False)) == [14, 15, 16]


@pytest.mark.parametrize("kind", ["indexed", "tar"])
def test_draws_follow_the_sample_and_the_epoch_whatever_the_ranks(kind, tmp_path):
    read = numbered_files.write(tmp_path, "tar", [5, 7])

    def draws(rank, world, calls):
        source = read() if kind == "tar" else Dataset.from_tensor_slices({"cls": np.arange(12)})
        drawn = source.split_by_rank(rank, world).random_map(
            lambda row, rng: (row["cls"], rng.random()), num_parallel_calls=calls
        )
        return {(epoch, n): draw for epoch in range(2) for n, draw in drawn}

    alone = draws(0, 1, 1)
    assert len(set(alone.values())) == 24
    assert draws(0, 2, 4) | draws(1, 2, 4) == alone


def test_each_rank_shuffles_its_share_in_an_order_of_its_own():
    first, second = (Dataset.range(100).split_by_rank(rank, 2).shuffle(seed=1) for rank in (0, 1))
    assert [x // 2 for x in first] != [x // 2 for x in second]


@quietly
@pytest.mark.parametrize(
    "share", [lambda d, rank: d.shard(2, rank), lambda d, rank: d.split_by_rank(rank, 2)]
)
@pytest.mark.parametrize(
    "order",
    [
        lambda: Dataset.range(40).shuffle(seed=1),
        lambda: Dataset.range(2).interleave(
            lambda x: Dataset.range(20 * x, 20 * x + 20).shuffle(seed=1), 1
        ),
        lambda: Dataset.range(1).flat_map(lambda x: Dataset.range(40).shuffle(seed=1)),
    ],
    ids=["shuffle", "interleave", "flat_map"],
)
def test_a_peek_on_one_rank_does_not_part_the_ranks(order, share):
    ranks = [share(order(), rank) for rank in (0, 1)]
    next(iter(ranks[0]))
    epochs = [[*ranks[0], *ranks[1]] for _ in range(2)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == list(range(40))
    assert epochs[0] != epochs[1]


def test_an_order_without_a_seed_cannot_be_split(tmp_path):
    read = numbered_files.write(tmp_path, "tar", [2, 2])
    for order in (Dataset.range(4).shuffle(), read(shuffle_files=True)):
        share = order.split_by_rank(0, 2)
        assert len(share) == 2
        with pytest.raises(hr.PlanError, match=r"split_by_rank\(\) follows a random order"):
            iter(share)
        assert len(list(share.with_options(seed=0))) == 2


def test_the_rank_is_found_when_it_is_needed(launch):
    batches = Dataset.range(12).split_by_rank().batch(2)
    assert len(batches) == 6
    launch(1, 3)
    assert len(batches) == 2
    assert np.ravel(list(batches)).tolist() == [1, 4, 7, 10]
    copies = pickle.loads(pickle.dumps(batches)), Dataset.from_json(batches.to_json())
    launch(2, 3)
    assert [np.ravel(list(copy)).tolist() for copy in copies] == [[2, 5, 8, 11]] * 2
    assert list(Dataset.range(6).split_by_rank(rank=0)) == [0, 3]
    assert list(Dataset.range(8).split_by_rank(world_size=4)) == [2, 6]
    assert list(Dataset.range(4).split_by_rank(0, 2)) == [0, 2]


@pytest.mark.parametrize(
    ("variables", "arguments", "message"),
    [
        ((None, 2), {}, "world_size is 2, but there is no rank"),
        ((None, None), {"world_size": 2}, "world_size is 2, but there is no rank"),
        ((1, None), {}, "rank is 1, but there is no world_size"),
        ((None, None), {"rank": 1}, "rank is 1, but there is no world_size"),
        (("first", 2), {}, "RANK is 'first'"),
        ((2, 2), {}, "rank is 2; it must be from 0 to 1"),
    ],
)
def test_a_rank_that_cannot_be_found_is_an_error_only_once_it_is_needed(
    launch, variables, arguments, message
):
    launch(*variables)
    batches = Dataset.range(9).split_by_rank(**arguments).batch(2)
    assert batches.element_spec.shape == (None,) and "split_by_rank" in repr(batches)
    for use in (iter, len):
        with pytest.raises(hr.PlanError, match=message):
            use(batches)
    launch(0, 2)
    assert len(batches) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((2, 2), "rank is 2; it must be from 0 to 1"),
        ((-1,), "rank is -1"),
        ((0, 0), "world_size is 0"),
        ((0.5, 2), "rank is 0.5"),
        ((None, "2"), "world_size is a string"),
    ],
)
def test_a_wrong_argument_is_an_error_on_its_line(arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        Dataset.range(9).split_by_rank(*arguments)


def test_it_warns_where_every_rank_reads_everything(launch, tmp_path):
    rows = numbered_files.write(tmp_path, "tar", [8])()
    (warning,) = warnings_of(lambda: list(rows.shuffle(4, seed=0).split_by_rank(0, 2)))
    assert "follows shuffle, so every rank reads everything" in warning
    for dataset in (rows, Dataset.range(8).shuffle(seed=0)):
        assert not warnings_of(lambda d=dataset: list(d.split_by_rank(0, 2)))

    late = []
    assert not warnings_of(lambda: late.append(rows.repeat(2).split_by_rank()))
    launch(0, 2)
    assert len(warnings_of(lambda: list(late[0]))) == 1


def test_it_warns_where_an_even_split_leaves_nothing():
    with pytest.warns(hr.PipelineWarning, match="2 elements for 3 ranks.*even=False"):
        assert list(Dataset.range(2).split_by_rank(0, 3)) == []


UNKNOWABLE = {
    "filter": lambda d: d.filter(col("n") % 3 != 0),
    "pack": lambda d: d.pack("ids", 4),
    "batch_by_budget": lambda d: d.batch_by_budget("ids", 8),
    "bucket_by_sequence_length": lambda d: d.bucket_by_sequence_length("ids", [2], [2, 2]),
    "ignore_errors": lambda d: d.ignore_errors(),
    "flat_map": lambda d: d.flat_map(lambda row: Dataset.range(row["n"])),
}


def documents():
    return Dataset.from_tensor_slices({"n": np.arange(20), "ids": np.ones((20, 3), np.int32)})


@pytest.mark.parametrize("name", UNKNOWABLE)
def test_it_warns_where_a_later_step_makes_equal_steps_unknowable(name):
    step = UNKNOWABLE[name]
    (warning,) = warnings_of(lambda: iter(step(documents().split_by_rank(0, 2)).take(50)))
    assert warning.startswith(name) and "repeat().take(steps)" in warning
    for cured in (
        step(documents().split_by_rank(0, 2)).repeat().take(7),
        step(documents().split_by_rank(0, 2).repeat()).take(7),
        step(documents().split_by_rank(0, 2, even=False)),
        step(documents().split_by_rank(0, 1)),
    ):
        assert not warnings_of(lambda d=cured: list(d))


def test_steps_that_keep_the_counts_equal_bring_no_warning():
    steps = documents().split_by_rank(0, 2).shuffle().batch(3).unbatch().repeat(2).padded_batch(2)
    assert not warnings_of(lambda: list(steps.map(lambda batch: batch).enumerate()))


def test_each_rank_has_its_own_cache_in_one_folder(launch, tmp_path, caplog):
    cached = Dataset.range(6).split_by_rank().cache(tmp_path)
    for rank in (0, 1, 0, 1):
        launch(rank, 2)
        assert list(cached) == list(range(rank, 6, 2))
    assert "rebuilding" not in caplog.text


def test_len_leaves_a_cache_warm(tmp_path):
    calls = []
    share = numbered_files.write(tmp_path, "tar", [6])().split_by_rank(0, 2)
    cached = share.map(lambda row: calls.append(1) or row["cls"]).cache()
    assert (list(iter(cached)), len(cached), list(cached)) == ([0, 1, 2], 3, [0, 1, 2])
    assert len(calls) == 3


def test_a_plan_holds_only_the_arguments_that_were_given():
    plan = json.loads(Dataset.range(4).split_by_rank(even=False).to_json())
    assert plan["steps"][1] == {"op": "split_by_rank", "even": False}


def test_each_stage_counts_its_elements_once():
    steps = documents().split_by_rank(0, 2).select("n").take(99).enumerate().batch(5)
    list(steps)
    assert [stage["elements"] for stage in steps.stats()["stages"]] == [10, 10, 10, 10, 10, 2]


@quietly
@pytest.mark.parametrize("keep", [col() % 2 == 0, lambda n: n % 2 == 0])
def test_a_rank_with_nothing_to_repeat_raises_where_the_others_would_wait_for_it(keep):
    def endless(**options):
        share = Dataset.range(8).split_by_rank(1, 2, **options)
        return share.filter(keep).map(col() + 1).repeat()

    with pytest.raises(hr.DataError, match=r"filter.* has left nothing.*Shuffle before"):
        list(endless().batch(2).take(3))
    assert list(endless(even=False)) == []
    other = Dataset.range(8).split_by_rank(1, 2).repeat()
    assert list(Dataset.sample_from_datasets([endless(), other], seed=0).take(3)) == [1, 3, 5]
