"""Padding and buckets on what tf.data has no form for: lists, nested lists and failed elements."""

import random
import re

import numpy as np
import pytest
from support.resume import Planted, chunk_rows, outcomes

import headrace as hr


def ragged_of(rows, dtype="int32"):
    items = [item for row in rows for item in row]
    nested = any(isinstance(item, list) for item in items)
    values = ragged_of(items, dtype) if nested else np.array(items, dtype)
    return hr.Ragged(values, np.cumsum([0, *map(len, rows)]))


def lists(rows, dtype="int32", **others):
    return hr.Dataset.from_tensor_slices({"ids": ragged_of(rows, dtype), **others})


def column(dataset, name="ids"):
    return [batch[name].tolist() for batch in dataset]


def random_rows(r, count, longest):
    return [r.choices(range(1, 100), k=r.randint(0, longest)) for _ in range(count)]


def padded(rows, fill, width=0):
    return [row + [fill] * (max(width, *map(len, rows)) - len(row)) for row in rows]


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16", "int32", "float64"])
def test_lists_are_padded_to_the_longest_or_to_a_size(dtype):
    for seed in range(20):
        r = random.Random(seed)
        rows, n, width = random_rows(r, r.randint(1, 50), 9), r.randint(1, 8), r.choice([None, 9])
        with chunk_rows(r.choice([0, 1, 5])):
            got = column(lists(rows, dtype).padded_batch(n, {"ids": width}, 101))
        assert got == [padded(rows[i : i + n], 101, width or 0) for i in range(0, len(rows), n)]


def test_buckets_agree_with_a_reference_whatever_the_chunks():
    for seed in range(60):
        r = random.Random(seed)
        rows, window = random_rows(r, r.randint(1, 120), 12), r.choice([1, 9, 40, 1000])
        boundaries, sizes = [3, 4, 9], [r.randint(1, 6) for _ in range(4)]
        want, buckets = [], [[] for _ in sizes]
        for seen, row in enumerate(rows, 1):
            own = sum(len(row) >= boundary for boundary in boundaries)
            buckets[own].append(row)
            if len(buckets[own]) == sizes[own]:
                want.append(padded(buckets[own], 0))
                buckets[own] = []
            if seen % window == 0 or seen == len(rows):
                want += [padded(bucket, 0) for bucket in buckets if bucket]
                buckets = [[] for _ in sizes]
        key = r.choice(["ids", "length", "text"])
        source = lists(rows, length=np.uint8([*map(len, rows)]), text=["é" * len(x) for x in rows])
        with chunk_rows(r.choice([0, 1, 7])):
            got = column(source.bucket_by_sequence_length(key, boundaries, sizes, window=window))
        assert got == want, seed


def test_each_level_of_a_nested_list_becomes_an_axis():
    nested = lists([[[1], [2, 3]], [], [[], [], [4]]])
    assert column(nested.padded_batch(3, padding_values=-1)) == [
        [[[1, -1], [2, 3], [-1, -1]], [[-1, -1]] * 3, [[-1, -1], [-1, -1], [4, -1]]]
    ]
    boxes = hr.Dataset.from_tensor_slices(hr.Ragged(np.arange(1, 7).reshape(3, 2), [0, 1, 3]))
    assert boxes.padded_batch(2).element_spec == hr.TensorSpec((None, None, 2), "int64")
    (batch,) = boxes.padded_batch(2, (2, 3))
    assert batch.tolist() == [[[1, 2, 0], [0, 0, 0]], [[3, 4, 0], [5, 6, 0]]]


def test_one_padding_value_serves_the_columns_of_its_sort():
    words = hr.Ragged(np.array(["a", "b", "c"]), [0, 1, 3])
    dataset = lists([[1, 2], [3]], words=words, label=np.uint8([7, 8]))
    for values, want_ids, want_words in [
        (0, 0, ""),
        (-100, -100, ""),
        ("é", 0, "é"),
        ({"words": "?"}, 0, "?"),
    ]:
        (batch,) = dataset.padded_batch(2, padding_values=values)
        assert batch["ids"].tolist() == [[1, 2], [3, want_ids]]
        assert batch["words"].tolist() == [["a", want_words], ["b", "c"]]
        assert batch["label"].tolist() == [7, 8]
    (floats,) = column(lists([[1], []], "float32").padded_batch(2, padding_values=-np.inf))
    assert floats == [[1], [-np.inf]]


def test_a_batch_is_padded_as_any_other_element():
    short_last = hr.Dataset.range(1, 6).batch(2).padded_batch(3)
    assert [batch.tolist() for batch in short_last] == [[[1, 2], [3, 4], [5, 0]]]
    whole = hr.Dataset.range(4).batch(2, drop_remainder=True).padded_batch(2)
    assert whole.element_spec == hr.TensorSpec((None, 2), "int64")
    assert [batch.tolist() for batch in whole] == [[[0, 1], [2, 3]]]


def test_expressions_act_on_each_padded_example():
    batches = lists([[1, 2], [3], [4]]).padded_batch(2)
    assert len(batches) == 2
    assert column(batches.with_columns(mask=hr.col("ids") != 0), "mask") == [
        [[True, True], [True, False]],
        [[True]],
    ]


def test_a_row_that_outgrows_its_padded_shape_fails_alone():
    batches = lists([[1], [2, 3, 4], [5, 6]]).padded_batch(2, {"ids": 2})
    with pytest.raises(
        hr.DataError, match=r'element 1 .*field \["ids"\] has shape \[3\].*shape \[2\]'
    ):
        list(batches)
    assert column(batches.ignore_errors()) == [[[1, 0], [5, 6]]]


def test_failed_elements_pass_while_the_buckets_fill():
    def document(i):
        if i == 2:
            raise Planted(2)
        return np.full(1 + i % 2, i)

    batches = hr.Dataset.range(5).map(document).bucket_by_sequence_length(None, [2], [2, 2])
    assert next(outcomes(iter(batches))) == ("Planted", "2")
    assert [batch.tolist() for batch in batches.ignore_errors()] == [[[1, 1], [3, 3]], [[0], [4]]]


def test_waiting_elements_and_padding_count_against_the_memory_limit():
    large = hr.Dataset.range(4000).map(lambda i: np.ones(1000)).with_options(memory_limit="4MiB")
    for batched in (
        lambda n: large.bucket_by_sequence_length(None, [5], [1, n - 1]),
        lambda n: large.padded_batch(n),
        lambda n: large.padded_batch(min(n, 50), 40_000),
    ):
        with pytest.raises(hr.MemoryLimitError, match=r"\d+ or fewer") as raised:
            list(batched(4000))
        fits = int(re.search(r"(\d+) or fewer", str(raised.value))[1])
        assert sum(map(len, batched(fits))) == 4000
    with pytest.raises(hr.MemoryLimitError, match="padded batch of 2 would take"):
        list(large.padded_batch(2, 2**31 - 1))


def test_a_bucket_that_fills_slowly_pins_no_chunks():
    lengths = np.where(np.arange(40_000) % 200 == 0, 1, 200)
    rows = hr.Ragged(np.ones(lengths.sum(), np.int32), np.cumsum([0, *lengths]))
    batches = hr.Dataset.from_tensor_slices(rows).bucket_by_sequence_length(None, [2], [999, 16])
    batches = batches.with_options(optimize=False)
    assert sum(map(len, batches)) == len(lengths)
    assert batches.stats()["peak_bytes"] < rows.values.nbytes / 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "n is 0"),
        ((2, {"id": [3]}), 'no column "id"; the columns are "ids", "label"'),
        ((2, [3]), 'where the elements have the columns "ids", "label"'),
        ((2, 3), "Give it their structure"),
        ((2, {"ids": [3, 3]}), "for each of its 1 axes"),
        ((2, {"ids": -5}), "axis 0 must have 0 or more"),
        ((2, {"ids": "long"}), "padded_shapes is .*it must be a whole number"),
        ((2, None, -1), r'-1 does not fit uint8, which field \["ids"\] holds'),
        ((2, None, {"ids": "a"}), '"a" does not fit uint8'),
        ((2, None, object()), "padding_values is .*it must be a number"),
    ],
)
def test_a_mistake_in_padding_is_a_plan_error_on_its_line(arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        lists([[1]], "uint8", label=[0.5]).padded_batch(*arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("id", [3], [2, 2]), 'no column "id"; the columns are "ids", "label"'),
        (("label", [3], [2, 2]), "float64, which has no length"),
        (("ids", [3, 3], [2, 2, 2]), "3 after 3"),
        (("ids", [3], [2]), "make 2 buckets, but there are 1"),
        (("ids", [3], [2, 0]), "each must be from 1"),
        (("ids", [3], [2, 2], 0, False, 0), "window is 0"),
        (("ids", [3], [2, 9], 0, True, 8), "can never fill a batch of 9"),
    ],
)
def test_a_mistake_in_buckets_is_a_plan_error_on_its_line(arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        lists([[1]], label=[0.5]).bucket_by_sequence_length(*arguments)
