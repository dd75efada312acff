"""padding_side, pad_to_multiple_of and mask, against np.pad. tests/torch has transformers' own."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest
from support.resume import chunk_rows
from test_padding import column, lists, random_rows

import headrace as hr


def padded(rows, side, multiple, value):
    width = -(-max(map(len, rows)) // multiple) * multiple
    spare = [[value] * (width - len(row)) for row in rows]
    return [pad + row if side == "left" else row + pad for row, pad in zip(rows, spare)]


STEPS = {
    "padded_batch": lambda d, **layout: d.padded_batch(3, **layout),
    "buckets": lambda d, **layout: d.bucket_by_sequence_length("ids", [4], [3, 2], **layout),
    "budget": lambda d, **layout: d.batch_by_budget("ids", 30, sort_window=7, **layout),
}


@pytest.mark.parametrize("step", STEPS)
def test_every_step_that_pads_takes_the_layout(step):
    for seed in range(15):
        r = random.Random(seed)
        rows = random_rows(r, r.randint(1, 20), 9)
        side, multiple = r.choice(["left", "right"]), r.choice([1, 2, 8])
        layout = {"padding_side": side, "pad_to_multiple_of": multiple, "mask": True}
        with chunk_rows(r.choice([0, 1, 3])):
            source = lists(rows, n=np.arange(len(rows)))
            batches = list(STEPS[step](source, padding_values=-1, **layout))
        assert sorted(n for batch in batches for n in batch["n"]) == list(range(len(rows)))
        for batch in batches:
            members = [rows[n] for n in batch["n"]]
            assert batch["ids"].tolist() == padded(members, side, multiple, -1), seed
            ones = [[1] * len(row) for row in members]
            assert batch["attention_mask"].tolist() == padded(ones, side, multiple, 0), seed


def test_only_the_first_axis_moves_and_is_rounded_and_only_where_it_varies():
    def clip(n):
        return {"frames": np.full((n + 1, 3 - n), n + 1), "vector": np.ones(3), "words": ["a"] * n}

    clips = hr.Dataset.range(1, 3).map(clip)
    (batch,) = clips.padded_batch(
        2, {"vector": 3}, padding_side="left", pad_to_multiple_of=4, mask={"heard": "frames"}
    )
    expected = [np.pad(clip(n)["frames"], [(3 - n, 0), (0, n - 1)]) for n in (1, 2)]
    np.testing.assert_array_equal(batch["frames"], expected)
    assert batch["heard"].tolist() == [[0, 0, 1, 1], [0, 1, 1, 1]]
    assert batch["words"].tolist() == [["", "", "", "a"], ["", "", "a", "a"]]
    assert batch["vector"].shape == (2, 3)

    nested = lists([[[1, 2], [3]], [[4]]]).padded_batch(2, padding_side="left")
    assert column(nested) == [[[[1, 2], [3, 0]], [[0, 0], [4, 0]]]]


def test_a_mask_finds_its_column_or_is_told():
    table = {"input_ids": [[1], [2, 3]], "labels": [[4, 5, 6], []], "boxes": [[], [{"x": 1}]]}
    rows = hr.Dataset.from_arrow(pa.table(table))
    assert column(rows.padded_batch(2, mask="seen"), "seen") == [[[1, 0], [1, 1]]]
    by_labels = rows.batch_by_budget("labels", 6, mask=True)
    assert column(by_labels, "attention_mask") == [[[1, 1, 1], [0, 0, 0]]]

    told = rows.padded_batch(2, {"labels": 4}, mask={"decoded": "labels", "boxed": "boxes"})
    assert told.element_spec["decoded"] == hr.TensorSpec((None, 4), "int64")
    assert column(told, "decoded") == [[[1, 1, 1, 0], [0, 0, 0, 0]]]
    assert column(told, "boxed") == [[[0], [1]]]
    with pytest.raises(hr.PlanError, match='"labels", "boxes" may differ in length'):
        rows.select("labels", "boxes").padded_batch(2, mask=True)


def test_a_models_labels_are_padded_with_what_its_loss_ignores():
    rows = hr.Dataset.from_arrow(pa.table({"input_ids": [[5], [6, 7]], "labels": [[5], [6, 7]]}))
    for batches, ids, label in [
        (rows.padded_batch(2, mask=True), 0, -100),
        (rows.padded_batch(2, padding_values=2, mask=True), 2, -100),
        (rows.padded_batch(2, padding_values={"input_ids": 2}, mask=True), 2, -100),
        (rows.padded_batch(2, padding_values={"labels": 0}, mask=True), 0, 0),
        (rows.padded_batch(2, padding_values={"labels": -1}), 0, -1),
        (rows.bucket_by_sequence_length("labels", [], [2], mask=True), 0, -100),
        (rows.batch_by_budget("input_ids", 4), 0, -100),
    ]:
        assert column(batches, "input_ids") == [[[5, ids], [6, 7]]]
        assert column(batches, "labels") == [[[5, label], [6, 7]]]
    with pytest.warns(hr.PipelineWarning, match="would learn its padding"):
        assert column(rows.padded_batch(2), "labels") == [[[5, 0], [6, 7]]]
    assert column(rows.select("labels").padded_batch(2, mask=True), "labels") == [[[5, 0], [6, 7]]]


def test_the_defaults_change_no_plan_and_the_rest_change_the_state():
    ids = hr.Dataset.range(4).map({"ids": hr.concat([hr.col(), 1])})
    step = json.loads(ids.padded_batch(2, padding_side="right", mask=False).to_json())["steps"][-1]
    assert step == {"op": "padded_batch", "n": 2, "drop_remainder": False, "padding_values": 0}
    state = iter(ids.padded_batch(2)).state_dict()
    for layout in ({"padding_side": "left"}, {"pad_to_multiple_of": 2}, {"mask": {"m": "ids"}}):
        with pytest.raises(hr.StateError, match=next(iter(layout))):
            iter(ids.padded_batch(2, **layout)).load_state_dict(state)


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"padding_side": "both"}, '"right" or "left"'),
        ({"pad_to_multiple_of": 0}, "pad_to_multiple_of is 0"),
        ({"mask": 3}, "mask is 3; it must be True"),
        ({"mask": "ids"}, 'mask would add "ids", which the elements have already'),
        ({"mask": {"m": "n"}}, 'no list or tensor named "n"'),
    ],
)
def test_a_mistake_is_a_plan_error(layout, message):
    with pytest.raises(hr.PlanError, match=message):
        lists([[1]], n=[0]).padded_batch(2, **layout)


def test_a_mask_needs_a_dict_and_a_huge_multiple_takes_no_memory():
    with pytest.raises(hr.PlanError, match="Name them first"):
        lists([[1]]).map(hr.col("ids")).padded_batch(2, mask=True)
    with pytest.raises(hr.MemoryLimitError, match="a padded batch of 2 would take"):
        list(lists([[1], [2]]).padded_batch(2, pad_to_multiple_of=2**31 - 1, mask=True))
