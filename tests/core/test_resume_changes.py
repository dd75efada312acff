"""A state resumes a pipeline that has changed where the meaning is plain, and no other."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stored import FOLDER, PIPELINES, plain
from support import megatron_files

import headrace as hr
from headrace import Dataset, col

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")

FAILED = "failed"


def take(iterator, n=None):
    """Return up to n more elements as plain values, with FAILED for each that raises."""
    taken = []
    while len(taken) != n:
        try:
            taken.append(plain(next(iterator)))
        except StopIteration:
            break
        except ValueError:
            taken.append(FAILED)
    return taken


def begun(dataset, n=None):
    iterator = iter(dataset)
    return take(iterator, n), iterator.state_dict()


def resumed(dataset, state, **allowed):
    iterator = iter(dataset)
    iterator.load_state_dict(json.loads(json.dumps(state)), **allowed)
    return iterator


def members(batches):
    return [member for batch in batches if batch != FAILED for member in batch]


def documents(first=0, n=40):
    """Every token is another number, so one that is repeated or lost shows."""
    ids = [list(range(10 * i + 1, 10 * i + 2 + i % 7)) for i in range(first, first + n)]
    return Dataset.from_arrow(pa.table({"ids": ids}))


def packed():
    return documents().shuffle(seed=1).repeat().pack("ids", 8, segments=False).batch(2)


LONGER = {
    "packed": lambda n: packed().take(n),
    "by index": lambda n: Dataset.range(50).shuffle(seed=1).take(n).skip(1).enumerate(),
    "mapped": lambda n: Dataset.range(99).filter(col() % 3 > 0).take(n).map(col() * 2).prefetch(2),
    "a rank's": lambda n: Dataset.range(99).shuffle(seed=1).split_by_rank(1, 2).take(n),
}


@pytest.mark.parametrize("stop", [0, 3, None])
@pytest.mark.parametrize("name", LONGER)
def test_a_longer_take_goes_on_as_if_it_had_always_been_so_long(name, stop):
    build = LONGER[name]
    before, state = begun(build(6), stop)
    assert state["finished"] == (stop is None)
    assert before + take(resumed(build(15), state)) == take(iter(build(15)))


def test_a_longer_take_goes_on_after_a_short_last_batch():
    before, state = begun(Dataset.range(20).take(6).batch(4))
    after = take(resumed(Dataset.range(20).take(-1).batch(4), state))
    assert members(before + after) == list(range(20))


@pytest.mark.parametrize("method", ["batch", "padded_batch"])
@pytest.mark.parametrize("sizes", [(7, 2, 5), (2, 7, 1), (9, 1, 3)])
def test_other_batch_sizes_give_each_element_and_each_failure_once(method, sizes):
    def checked(x):
        if x % 10 in (3, 5, 6):
            raise ValueError(x)
        return x

    def build(size):
        return getattr(Dataset.range(30).map(checked), method)(size)

    for stop in range(1, 6):
        first, state = begun(build(sizes[0]), stop)
        iterator = resumed(build(sizes[1]), state)
        second = take(iterator, 1)
        third = take(resumed(build(sizes[2]), iterator.state_dict()))
        assert members(first + second + third) == [x for x in range(30) if x % 10 not in (3, 5, 6)]
        assert (first + second + third).count(FAILED) == 9
        assert {len(batch) for batch in third[:-1] if batch != FAILED} == {sizes[2]}


def test_take_goes_on_counting_batches_of_another_size():
    _, state = begun(Dataset.range(99).batch(2).map(lambda x: x + 1).repeat().take(4), 3)
    rest = resumed(Dataset.range(99).batch(3).map(lambda x: x + 1).repeat().take(5), state)
    assert take(rest) == [[7, 8, 9], [10, 11, 12]]


def test_zipped_batches_may_change_together():
    def build(left, right):
        return Dataset.zip(Dataset.range(5).batch(left), Dataset.range(5).batch(right))

    _, state = begun(build(2, 2), 1)
    assert take(resumed(build(3, 3), state)) == [[[2, 3, 4], [2, 3, 4]]]
    with pytest.raises(hr.StateError, match="zip follows it"):
        resumed(build(3, 2), state)


def test_a_batch_size_changes_in_an_identity_that_is_cut_short():
    names = [f"a_column_with_a_long_name_{i}" for i in range(8)]
    rows = Dataset.from_tensor_slices({name: np.arange(9) for name in names})
    _, state = begun(rows.padded_batch(4, padding_values=dict.fromkeys(names, 1)), 1)
    assert state["steps"][1]["argument"] == "4"
    rest = resumed(rows.padded_batch(5, padding_values=dict.fromkeys(names, 1)), state)
    assert next(rest)[names[0]].tolist() == [4, 5, 6, 7, 8]
    with pytest.raises(hr.StateError, match="step 2 was padded_batch"):
        resumed(rows.padded_batch(5, padding_values=dict.fromkeys(names, 2)), state)


NOT_PLAIN = {
    "shuffle follows it and counts in batches": lambda ds, n: ds.batch(n).shuffle(4),
    "skip follows it and counts in batches": lambda ds, n: ds.batch(n).skip(1),
    "shard follows it and counts in batches": lambda ds, n: ds.batch(n).shard(2, 0),
    "cache follows it and counts in batches": lambda ds, n: ds.batch(n).cache(),
    "unbatch follows it and counts in batches": lambda ds, n: ds.batch(n).unbatch(),
    "shuffle follows it, and .* the old end": lambda ds, n: ds.take(n).shuffle(),
    "repeat follows it, and .* the old end": lambda ds, n: ds.take(n).repeat(2),
    "concatenate follows it, and .* the old end": lambda ds, n: ds.take(n).concatenate(ds),
}


@pytest.mark.parametrize("cause", NOT_PLAIN)
def test_a_change_with_no_plain_meaning_is_refused_in_mid_epoch_only(cause):
    was, now = (NOT_PLAIN[cause](Dataset.range(40), n) for n in (4, 5))
    with pytest.raises(hr.StateError, match=cause):
        resumed(now, begun(was, 1)[1])
    assert take(resumed(now, begun(was, 0)[1]))


def test_a_shorter_take_and_another_drop_remainder_are_refused():
    _, state = begun(Dataset.range(40).batch(2).take(9), 1)
    with pytest.raises(hr.StateError, match=r"take\(9\) .* take\(8\). It may grow"):
        resumed(Dataset.range(40).batch(2).take(8), state)
    with pytest.raises(hr.StateError, match="step 2 was batch"):
        resumed(Dataset.range(40).batch(3, drop_remainder=True).take(9), state)


@pytest.mark.parametrize("name", ["range", "image_folder", "mixture", "split_by_index", "tfrecord"])
def test_a_state_of_version_1_takes_another_batch_size(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    sample = json.loads((FOLDER / f"{name}.json").read_text())
    assert sample["state"]["version"] == 1
    sample["plan"]["steps"][-1]["n"] = 5
    after = take(resumed(Dataset.from_json(json.dumps(sample["plan"])), sample["state"]))

    def numbers(batches):
        return members(batch["n"] if isinstance(batch, dict) else batch for batch in batches)

    assert numbers(after) == numbers(sample["after"])
    assert len(after) == -(-len(numbers(after)) // 5)


def test_a_state_of_version_1_takes_a_longer_take():
    sample = json.loads((FOLDER / "functions.json").read_text())
    uncut = Dataset(PIPELINES["functions"]()._step.inputs[0])
    assert take(resumed(uncut.take(12), sample["state"]))[:-2] == sample["after"]


def mixture(weights):
    """The tokens of the second source are those above 10,000."""
    return Dataset.sample_from_datasets([documents(0, 900), documents(1000, 900)], weights, seed=1)


def tokens(value):
    if isinstance(value, dict):
        return tokens(value["ids"])
    return (
        [t for part in value for t in tokens(part)]
        if isinstance(value, list)
        else [value] * (value > 0)
    )


AFTER_A_MIXTURE = {
    "batch": lambda ds: ds.filter(lambda row: True).padded_batch(3),
    "shuffle": lambda ds: ds.shuffle(20, seed=2).padded_batch(3),
    "concat": lambda ds: ds.shuffle(7, seed=2).pack("ids", 5, segments=False).batch(2),
    "best_fit": lambda ds: ds.pack("ids", 8, "best_fit", segments=False, window=12),
    "buckets": lambda ds: ds.bucket_by_sequence_length("ids", [4], [3, 2], window=15),
    "budget": lambda ds: ds.batch_by_budget("ids", 16),
}


@pytest.mark.parametrize("name", AFTER_A_MIXTURE)
def test_new_weights_take_over_and_every_source_goes_on(name):
    def build(weights):
        return AFTER_A_MIXTURE[name](mixture(weights))

    first, state = begun(build([1e-9, 1]), 1)
    with pytest.raises(hr.StateError, match=r"weights=\[1e-09 1\].*new_weights=True"):
        resumed(build([1, 1]), state)
    iterator = resumed(build({0: [1, 1], 5000: [1, 2]}), state, new_weights=True)
    second = take(iterator, 25)
    iterator = resumed(build([1, 1e-9]), iterator.state_dict(), new_weights=True)
    states = [(take(iterator, 1), iterator.state_dict()) for _ in range(4)]
    third, rest = [element for (element,), _ in states], take(iterator)
    assert sorted(tokens(first + second + third + rest)) == sorted(
        tokens(take(iter(mixture([1, 1]))))
    )
    assert min(tokens(first)) > 10_000 > min(tokens(second))
    assert max(tokens(rest[20:60])) < 10_000
    for taken, (_, state) in enumerate(states, 1):
        assert take(resumed(build([1, 1e-9]), state), 40) == (third + rest)[taken : taken + 40]


def test_new_weights_hold_at_once_where_no_window_follows():
    def build(chosen):
        weights = [float(i == chosen) for i in range(100)]  # Too many for a step's identity.
        return Dataset.sample_from_datasets(
            [Dataset.range(i, i + 1).repeat() for i in range(100)], weights
        )

    assert take(resumed(build(7), begun(build(3), 2)[1], new_weights=True), 2) == [7, 7]


def test_new_weights_are_refused_where_what_was_read_has_no_bound():
    def build(weights):
        return mixture(weights).pack("ids", 5).shuffle(4)

    with pytest.raises(hr.StateError, match="cannot take new weights in mid-epoch.*pack"):
        resumed(build([1, 2]), begun(build([1, 1]), 1)[1], new_weights=True)


def write(folder, kind, *numbers):
    """File n has the records from 10n to 10n + 5."""
    for number in numbers:
        path, records = folder / f"{number:04}.{kind}", np.arange(6) + 10 * number
        if kind == "parquet":
            pq.write_table(pa.table({"n": records}), path, row_group_size=4)
        elif kind == "npy":
            np.save(path, records)
        else:
            path.write_text("".join(f'{{"n": {n}}}\n' for n in records))


def records(*numbers):
    return [10 * number + i for number in sorted(numbers) for i in range(6)]


def lines(folder, **arguments):
    return hr.read_jsonl(folder, **arguments).map(col("n"))


READERS = {
    "in order": ("jsonl", lines),
    "windows": ("jsonl", lambda f: lines(f, shuffle_files=True, cycle_length=2).shuffle(5)),
    "whole": ("jsonl", lambda f: hr.read_jsonl(f, shuffle_files=True).shuffle().map(col("n"))),
    "row groups": (
        "parquet",
        lambda f: hr.read_parquet(f, shuffle_files=True).select("n").shuffle().map(col("n")),
    ),
    "blocks": ("parquet", lambda f: hr.read_parquet(f).shuffle(8, blocks=2).map(col("n"))),
    "by index": (
        "npy",
        lambda f: hr.read_npy(f).shuffle().repeat_each(1).map(lambda row: next(iter(row.values()))),
    ),
    "listed": (
        "jsonl",
        lambda f: Dataset.list_files(f / "*.jsonl", shuffle=True).interleave(lines, 2),
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_the_epoch_in_progress_ends_as_it_would_have_and_the_next_has_the_added_files(
    name, tmp_path
):
    kind, build = READERS[name]
    write(tmp_path, kind, 1, 3, 5)
    iterator = iter(build(tmp_path))
    first, state, rest = take(iterator, 7), iterator.state_dict(), take(iterator)
    assert sorted(first + rest) == records(1, 3, 5)

    write(tmp_path, kind, 0, 4)
    with pytest.raises(hr.StateError, match=f'"0004.{kind}" was added.*added_files=True'):
        resumed(build(tmp_path), state)
    iterator = resumed(build(tmp_path), state, added_files=True)
    assert take(iterator, 3) == rest[:3]
    state = iterator.state_dict()
    assert take(resumed(build(tmp_path), state)) == rest[3:]

    write(tmp_path, kind, 2)
    dataset = build(tmp_path)
    assert take(resumed(dataset, state, added_files=True)) == rest[3:]
    assert sorted(take(iter(dataset))) == records(*range(6))


@pytest.mark.parametrize("kind", ["jsonl", "npy"])
def test_ranks_keep_their_shares_when_files_are_added(kind, tmp_path):
    def build():
        reader = (
            hr.read_npy(tmp_path).shuffle(seed=1)
            if kind == "npy"
            else hr.read_jsonl(tmp_path, shuffle_files=True, seed=1)
        )
        return reader.split_by_rank(1, 2).batch(2)

    write(tmp_path, kind, 1, 3, 5)
    whole, state = take(iter(build())), begun(build(), 2)[1]
    write(tmp_path, kind, 2)
    assert take(resumed(build(), state, added_files=True)) == whole[2:]


@pytest.mark.parametrize("window", [1, 5, 40])
@pytest.mark.parametrize("stop", [1, 11, 12, 30])
def test_an_endless_run_takes_added_files_between_passes(window, stop, tmp_path):
    def build():
        numbered = lines(tmp_path, shuffle_files=True).repeat().enumerate()
        return numbered.shuffle(window).with_options(seed=1)

    write(tmp_path, "jsonl", 1, 3)
    seen, state = begun(build(), stop)
    for number in (2, 0):
        write(tmp_path, "jsonl", number)
        iterator = resumed(build(), state, added_files=True)
        seen, state = seen + take(iterator, 45), iterator.state_dict()
    rest = take(iterator, 200 - len(seen))
    assert take(resumed(build(), state), len(rest)) == rest

    places, stream = zip(*sorted(seen + rest), strict=True)
    assert places == tuple(range(200))
    files = [records(1, 3), records(1, 2, 3), records(0, 1, 2, 3)]
    while len(stream) >= len(
        files[-1]
    ):  # Each pass is whole, and none has fewer files than the one before.
        while sorted(stream[: len(files[0])]) != files[0]:
            del files[0]
        stream = stream[len(files[0]) :]
    assert len(files) == 1


def test_files_added_in_a_row_are_found_among_too_many_to_name(tmp_path):
    write(tmp_path, "jsonl", *range(60), *range(63, 120))
    whole, state = take(iter(lines(tmp_path))), begun(lines(tmp_path), 5)[1]
    assert "sizes" not in state["steps"][0]
    write(tmp_path, "jsonl", 60, 61, 62)
    assert take(resumed(lines(tmp_path), state, added_files=True)) == whole[5:]


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "was removed"), ('{"n": 1}\n', "had 60 bytes"), ('{"n": 77}\n' * 6, "other contents")],
)
def test_added_files_do_not_excuse_a_changed_or_removed_one(text, cause, tmp_path):
    write(tmp_path, "jsonl", 1, 2)
    _, state = begun(lines(tmp_path), 1)
    write(tmp_path, "jsonl", 3, 4)
    path = tmp_path / "0002.jsonl"
    path.write_text(text) if text else path.unlink()
    with pytest.raises(hr.StateError, match=f'"0002.jsonl" .*{cause}'):
        resumed(lines(tmp_path), state, added_files=True)


def test_added_files_are_refused_in_mid_epoch_before_a_cache(tmp_path):
    write(tmp_path, "jsonl", 1)
    start, middle = (begun(lines(tmp_path).cache(), n)[1] for n in (0, 1))
    write(tmp_path, "jsonl", 2)
    with pytest.raises(hr.StateError, match="cannot take added files in mid-epoch.*cache"):
        resumed(lines(tmp_path).cache(), middle, added_files=True)
    assert take(resumed(lines(tmp_path).cache(), start, added_files=True)) == records(1, 2)


def test_a_megatron_dataset_may_be_added(tmp_path):
    megatron_files.write(tmp_path / "b", [[[1]], [[2, 3]], [[4]]])
    dataset = hr.read_megatron(tmp_path).shuffle(seed=1)
    iterator = iter(dataset)
    _, state, rest = next(iterator), iterator.state_dict(), take(iterator)
    megatron_files.write(tmp_path / "a", [[[5]]])
    dataset = hr.read_megatron(tmp_path).shuffle(seed=1)
    assert take(resumed(dataset, state, added_files=True)) == rest
    assert len(list(dataset)) == 4


def test_an_image_may_be_added_to_a_class(tmp_path):
    root = shutil.copytree(FOLDER / "files" / "images", tmp_path / "images")

    def build():
        return hr.read_image_folder(root).select("label").shuffle(seed=1).map(col("label"))

    whole, state = take(iter(build())), begun(build(), 1)[1]
    shutil.copy(root / "b" / "1.png", root / "a" / "9.png")
    dataset = build()
    assert take(resumed(dataset, state, added_files=True)) == whole[1:]
    assert sorted(take(iter(dataset))) == sorted([*whole, 0])


def test_lanes_take_every_change_at_once_on_another_world(tmp_path):
    def build(rank, world, weights, steps):
        sources = [
            lines(tmp_path).split_by_rank(rank, world, lanes=2).repeat(),
            Dataset.range(-99, 0).split_by_rank(rank, world, lanes=2),
        ]
        return (
            Dataset.sample_from_datasets(sources, weights).shuffle(3).batch(4 // world).take(steps)
        )

    write(tmp_path, "jsonl", 1)
    runs = [begun(build(rank, 2, [1, 1], 3)) for rank in range(2)]
    write(tmp_path, "jsonl", 0)
    merged = hr.merge_states([state for _, state in runs])
    rest = resumed(build(0, 1, [3, 1], 20), merged, new_weights=True, added_files=True)
    seen = members(runs[0][0] + runs[1][0] + take(rest))
    others = [n for n in seen if n < 0]
    assert len(seen) == 80
    assert len(others) == len(set(others))
    assert {n for n in seen if n >= 0} == set(records(0, 1))
