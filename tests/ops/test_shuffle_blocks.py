"""shuffle(n, blocks=k), and what explain() says of windows that draw on few files."""

import itertools
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import numbered_files
from support.numbered_files import numbers
from support.resume import check_resume, outcomes

import headrace as hr
from headrace import Dataset, col

SIZES = [90, 0, 7, 150, 53]
ALL = list(range(sum(SIZES)))
SEEKABLE = ["parquet", "tar", "csv"]


@pytest.fixture(params=[*SEEKABLE, "arrays"])
def read(request, tmp_path):
    if request.param == "arrays":
        return lambda: Dataset.from_tensor_slices({"n": np.array(ALL), "pad": np.array(ALL)})
    return numbered_files.write(tmp_path, request.param, SIZES)


@pytest.fixture
def tables(tmp_path):
    return numbered_files.write(tmp_path, "parquet", SIZES)


def stretches(values):
    return 1 + sum(b != a + 1 for a, b in itertools.pairwise(sorted(values)))


def test_each_record_comes_once_in_windows_of_runs_from_all_over(read):
    dataset = read().shuffle(60, blocks=6, seed=1)
    first, second = numbers(dataset), numbers(dataset)
    assert sorted(first) == sorted(second) == ALL
    assert first != second
    for start in range(0, len(ALL), 60):
        window = first[start : start + 60]
        assert 3 <= stretches(window) <= 10
        assert max(window) - min(window) > len(ALL) / 2
        assert sum(b == a + 1 for a, b in itertools.pairwise(window)) < 8


def test_it_has_a_length(read):
    assert len(read().shuffle(60, blocks=6)) == len(ALL)
    assert len(read().shuffle(60, 1, blocks=6).split_by_rank(1, 7)) == 42


def test_it_can_keep_its_order(read):
    dataset = read().shuffle(60, None, False, blocks=6)
    assert numbers(dataset) == numbers(dataset) != ALL


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize("split_first", [True, False])
def test_ranks_get_equal_shares_from_all_the_files(read, split_first, even):
    def share(rank):
        if split_first:  # Their seeds then need not agree.
            return read().split_by_rank(rank, 7, even).shuffle(20, rank, blocks=5)
        return read().shuffle(20, 3, blocks=5).split_by_rank(rank, 7, even)

    shares = [numbers(share(rank)) for rank in range(7)]
    assert list(map(len, shares)) == ([42] * 7 if even else [43] * 6 + [42])
    assert len({*itertools.chain(*shares)}) == sum(map(len, shares))
    assert all(max(own) - min(own) > len(ALL) / 2 for own in shares)


@pytest.mark.parametrize("even", [True, False])
def test_one_ranks_state_restores_another_but_no_other_world(tables, even):
    def share(rank, world_size=7):
        return iter(tables().shuffle(20, 3, blocks=5).split_by_rank(rank, world_size, even))

    expected = numbers(share(6))
    for step in (1, 20, 21, 42):
        saving = share(0)
        assert len(list(itertools.islice(saving, step))) == step
        other = share(6)
        other.load_state_dict(saving.state_dict())
        assert numbers(other) == expected[step:]
    with pytest.raises(hr.StateError, match="shuffled in blocks"):
        share(0, 2).load_state_dict(saving.state_dict())


@pytest.mark.parametrize("split_first", [True, False])
def test_lanes_give_the_same_global_batches_in_every_world(read, split_first):
    def share(rank, world_size):
        if split_first:
            rows = read().split_by_rank(rank, world_size, lanes=6).shuffle(20, blocks=4)
        else:
            rows = read().shuffle(20, 1, blocks=4).split_by_rank(rank, world_size, lanes=6)
        return iter(rows.map(lambda record: numbers([record])[0]).batch(12 // world_size))

    def steps(ranks):
        return [sorted(np.concatenate(step).tolist()) for step in zip(*ranks, strict=True)]

    expected, two = steps([share(0, 1)]), [share(rank, 2) for rank in range(2)]
    assert sorted(itertools.chain(*expected)) == ALL
    assert steps([itertools.islice(rank, 13) for rank in two]) == expected[:13]
    state, three = hr.merge_states([rank.state_dict() for rank in two]), []
    for rank in range(3):
        three.append(share(rank, 3))
        three[rank].load_state_dict(state)
    assert steps(three) == expected[13:]


def test_an_order_that_is_split_needs_a_seed(tables):
    with pytest.raises(hr.PlanError, match="no seed"):
        iter(tables().shuffle(20, blocks=5).split_by_rank(0, 2))


def test_it_keeps_what_a_subset_does(read):
    for part in read().skip(3).random_split([0.8, 0.2], 1):
        subset = part.take(200).shard(2, 1)
        assert sorted(numbers(subset.shuffle(16, blocks=4))) == numbers(subset)


def test_a_select_on_either_side_changes_no_order(tables):
    def shuffled(dataset):
        return dataset.shuffle(30, 2, blocks=3)

    expected = [{"n": n} for n in numbers(shuffled(tables()))]
    assert list(shuffled(tables().select("n"))) == expected
    assert list(shuffled(tables().select("pad", "n")).select("n")) == expected
    assert list(next(iter(shuffled(tables().select("pad", "n"))))) == ["pad", "n"]


def test_records_keep_their_draws(read):
    def drawn(dataset):
        return sorted(
            dataset.random_map(lambda r, rng: (numbers([r]), rng.random()), seed=1), key=repr
        )

    assert drawn(read().shuffle(40, blocks=4)) == drawn(read())


def test_a_damaged_row_group_fails_in_whatever_part_has_its_rows(tmp_path):
    path = tmp_path / "0.parquet"
    pq.write_table(pa.table({"n": range(40)}), path, row_group_size=10, use_dictionary=False)
    chunk, data = pq.read_metadata(path).row_group(1).column(0), bytearray(path.read_bytes())
    data[chunk.data_page_offset : chunk.data_page_offset + 8] = b"\xff" * 8
    path.write_bytes(data)
    for index in range(2):
        part = hr.read_parquet(path).shard(2, index)
        seen = check_resume(lambda part=part: part.shuffle(20, 1, blocks=1).map(col("n")))
        assert [outcome[0] for outcome in seen].count("DataError") == 1
        kept = part.shuffle(8, blocks=2).ignore_errors()
        assert sorted(numbers(kept)) == [n for n in range(index, 40, 2) if not 10 <= n < 20]


def test_a_window_that_does_not_fit_says_so_and_one_that_fits_stays_within_the_limit(tmp_path):
    read, limit = numbered_files.write(tmp_path, "parquet", [400] * 4, 20_000), 16 << 20
    with pytest.raises(hr.Error, match="shuffle: its window passed the memory limit"):
        list(outcomes(iter(read().shuffle(1600, blocks=16).with_options(memory_limit=limit))))
    dataset = read().shuffle(200, blocks=8).with_options(memory_limit=limit)
    assert sorted(numbers(dataset)) == list(range(1600))
    assert dataset.stats()["peak_bytes"] <= limit


def test_a_plan_and_a_pickle_give_the_same_order(tables):
    dataset = tables().shuffle(30, 2, blocks=3)
    copies = Dataset.from_json(dataset.to_json()), pickle.loads(pickle.dumps(dataset))
    assert numbers(copies[0]) == numbers(copies[1]) == numbers(dataset)


@pytest.mark.parametrize(
    ("message", "build"),
    [
        ("needs the window's size", lambda read: read().shuffle(blocks=4)),
        ("blocks is 0", lambda read: read().shuffle(8, blocks=0)),
        ("blocks is 9 and buffer_size is 8", lambda read: read().shuffle(8, blocks=9)),
        ("filter.* from its start", lambda read: read().filter(col("n") > 1).shuffle(8, blocks=2)),
        ("from_generator", lambda read: Dataset.from_generator(list).shuffle(8, blocks=2)),
        ("cycle_length", lambda read: read(cycle_length=2).skip(1).shuffle(8, blocks=2)),
        ("split_by_rank", lambda read: read().split_by_rank(0, 2).skip(1).shuffle(8, blocks=2)),
    ],
)
def test_what_cannot_be_read_in_runs_is_refused(tables, message, build):
    with pytest.raises(hr.PlanError, match=f"shuffle: .*{message}"):
        build(tables)


@pytest.mark.parametrize("kind", ["jsonl.gz", "arrows"])
def test_compressed_files_are_refused(tmp_path, kind):
    with pytest.raises(hr.PlanError, match=f"00.{kind} .*from its start"):
        list(numbered_files.write(tmp_path, kind, [9])().shuffle(8, blocks=2))


def test_explain_says_when_a_window_draws_on_few_files(tmp_path):
    def explained(dataset):
        list(dataset)
        return dataset.explain()

    read = numbered_files.write(tmp_path, "parquet", [10] * 40)
    assert "draws on about 3 of the 40 files" in explained(read().shuffle(25))
    assert "draws on about 8 of the 40 files" in explained(read(shuffle_files=True).shuffle(25))
    for mixed in (read().shuffle(), read().shuffle(300), read().shuffle(25, blocks=25)):
        assert "draws on" not in explained(mixed)
