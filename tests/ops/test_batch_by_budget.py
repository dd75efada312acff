"""batch_by_budget against a plain Python reference, and what it says about bad input."""

import math
import random

import numpy as np
import pytest
from support.resume import check_resume, chunk_rows
from test_padding import column, lists, random_rows

import headrace as hr


def in_order(numbers, lengths, budget, most):
    batches = []
    for n in numbers:
        joined = [*batches[-1], n] if batches else None
        if (
            joined
            and len(joined) <= most
            and len(joined) * max(lengths[m] for m in joined) <= budget
        ):
            batches[-1] = joined
        else:
            batches.append([n])
    return batches


def reference(lengths, budget, window, most):
    numbers = range(len(lengths))
    if window is None:
        return in_order(numbers, lengths, budget, most)
    windows = [numbers[start : start + window] for start in range(0, len(numbers), window)]
    longest_first = [sorted(part, key=lambda n: -lengths[n]) for part in windows]
    return [b for part in longest_first for b in sorted(in_order(part, lengths, budget, most))]


def test_batches_agree_with_the_reference_and_stay_within_the_budget():
    for seed in range(80):
        r = random.Random(seed)
        rows = random_rows(r, r.randint(1, 60), r.choice([2, 16]))
        budget, window = r.randint(16, 70), r.choice([None, None, 1, 9, 1000])
        most, multiple = r.choice([None, 1, 5]), r.choice([1, 4])
        batches = lists(rows, n=np.arange(len(rows))).batch_by_budget(
            "ids", budget, sort_window=window, max_batch_size=most, pad_to_multiple_of=multiple
        )
        with chunk_rows(r.choice([0, 1, 3])):
            got = list(batches)
        lengths = [math.ceil(len(row) / multiple) * multiple for row in rows]
        expected = reference(lengths, budget, window, most or math.inf)
        assert [batch["n"].tolist() for batch in got] == expected, seed
        for batch in got:
            assert batch["ids"].size <= budget
            assert [row[row > 0].tolist() for row in batch["ids"]] == [rows[n] for n in batch["n"]]


def test_sorting_pads_little_and_does_not_order_the_batches_by_length():
    lengths = np.random.default_rng(0).integers(1, 200, 3000)
    rows = lists([[1] * n for n in lengths])
    batches = [batch["ids"] for batch in rows.batch_by_budget("ids", 2000, sort_window=3000)]
    assert lengths.sum() / sum(batch.size for batch in batches) > 0.98
    widths = [batch.shape[1] for batch in batches]
    assert abs(np.corrcoef(widths, range(len(widths)))[0, 1]) < 0.3


def test_a_column_of_seconds_is_itself_the_length():
    seconds = np.array([1.5, 2.5, 0.25, 5.0], "float32")
    clips = lists([[1], [2], [3], [4]], seconds=seconds)
    batches = clips.batch_by_budget("seconds", 7.5, pad_to_multiple_of=2)
    assert column(batches, "seconds") == [[1.5, 2.5, 0.25], [5.0]]
    assert column(batches)[1] == [[4, 0]]


def test_the_lengths_in_a_column_are_not_rounded_in_place():
    lengths = np.array([1, 3])
    batches = lists([[1], [2]], n=lengths).batch_by_budget("n", 7, pad_to_multiple_of=4)
    assert column(batches, "n") == [[1], [3]] and lengths.tolist() == [1, 3]


@pytest.mark.parametrize("window", [None, 4])
def test_it_resumes_and_refuses_the_state_of_another_budget(window):
    rows = lists(random_rows(random.Random(1), 14, 6)).shuffle(seed=0)
    check_resume(lambda: rows.batch_by_budget("ids", 12, sort_window=window))
    state = iter(rows.batch_by_budget("ids", 12, sort_window=window)).state_dict()
    with pytest.raises(hr.StateError):
        iter(rows.batch_by_budget("ids", 13, sort_window=window)).load_state_dict(state)


@pytest.mark.parametrize(
    ("length", "message"),
    [(9.5, "has length 9.5, which alone is over the budget of 8"), (-1, "is -1"), (np.nan, "NaN")],
)
def test_an_element_that_no_batch_can_hold_fails_alone(length, message):
    batches = lists([[1], [2], [3]], seconds=[1.0, length, 2.0]).batch_by_budget("seconds", 8)
    with pytest.raises(hr.DataError, match=f"element 1.*{message}"):
        list(batches)
    assert column(batches.ignore_errors()) == [[[1], [3]]]


@pytest.mark.parametrize("argument", ["sort_window", "max_batch_size"])
def test_what_waits_counts_against_the_memory_limit(argument):
    rows = hr.Dataset.range(10**6).map({"n": hr.col() * 0, "x": hr.col().one_hot(1000)})
    with pytest.raises(hr.MemoryLimitError, match=rf"{argument}=\d+ or less"):
        list(rows.batch_by_budget("n", 1, **{argument: 10**6}).with_options(memory_limit="8MiB"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": 0}, "budget is 0"),
        ({"sort_window": 0}, "sort_window is 0"),
        ({"max_batch_size": 0}, "max_batch_size is 0"),
        ({"column": "flag"}, "is bool, which has no length"),
    ],
)
def test_a_mistake_is_a_plan_error(arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        lists([[1]], flag=[True]).batch_by_budget(**{"column": "ids", "budget": 4} | arguments)
