"""A state resumes a pipeline that has changed where the meaning is plain, and no other."""

import json

import pyarrow as pa
import pytest
from stored import FOLDER, PIPELINES, plain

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
    rows = Dataset.from_tensor_slices(dict.fromkeys(names, list(range(9))))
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
