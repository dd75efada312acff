"""hr.concat against Python's + and pyarrow's join."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import headrace as hr
from headrace import col

TABLE = pa.table(
    {
        "question": ["Où?", "", None, "2+2"],
        "answer": ["là", "", "no", "4"],
        "a": pa.array([[5, 6], [], [7], None], pa.list_(pa.int32())),
        "b": pa.array([[8], [], [9, None], [3]], pa.list_(pa.uint8())),
        "n": pa.array([1, 2, 3, 4], pa.int16()),
        "turns": [[{"role": "user"}], [], [{"role": "tool"}], []],
    }
)


def evaluated(expression):
    return pa.table(hr.Dataset.from_arrow(TABLE).map({"x": expression}))["x"]


def test_texts_and_constants_make_one_text():
    got = evaluated(hr.concat(["Q: ", col("question"), "\nA: ", col("answer")]))
    expected = pc.binary_join_element_wise("Q: ", TABLE["question"], "\nA: ", TABLE["answer"], "")
    assert got.to_pylist() == expected.to_pylist()
    assert evaluated(hr.concat([col("answer").cast("bytes"), b"\xff"]))[3].as_py() == b"4\xff"


def test_lists_values_and_constants_make_one_list_and_constants_do_not_widen_it():
    got = evaluated(hr.concat([[101, 0], col("a"), col("n"), [], col("b"), 102]))
    assert got.type.value_type == pa.int32()
    assert got.to_pylist() == [
        None if row["a"] is None else [101, 0, *row["a"], row["n"], *row["b"], 102]
        for row in TABLE.to_pylist()
    ]


def test_lists_of_texts_and_of_dicts_stay_lists():
    assert evaluated(hr.concat([["<s>"], col("answer")]))[0].as_py() == ["<s>", "là"]
    twice = evaluated(hr.concat([col("turns"), col("turns")[:1]]))
    assert twice.to_pylist() == [turns * 2 for turns in TABLE["turns"].to_pylist()]


def test_tensors_give_a_tensor_before_and_after_batch():
    values = np.arange(6, dtype="float32").reshape(3, 2)
    rows, joined = hr.Dataset.from_tensor_slices(values), hr.concat([col(), -1, col()])
    assert rows.map(joined).element_spec == hr.TensorSpec((5,), "float32")
    expected = np.hstack([values, np.full((3, 1), -1), values])
    for batches in (rows.map(joined).batch(3), rows.batch(3).map(joined)):
        np.testing.assert_array_equal(next(iter(batches)), expected)
    varying = hr.Dataset.range(3).map(np.arange).map(hr.concat([col(), 9]))
    assert [row.tolist() for row in varying] == [[9], [0, 9], [0, 1, 9]]
    assert repr(joined) == "concat([col(), -1, col()])"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([], "at least one"),
        (col("a"), "in a list"),
        ([col("answer"), col("n")], "no common type"),
        ([col("b"), -100], "-100 does not fit uint8"),
        ([col("b"), [1, -100]], "-100 does not fit uint8"),
        ([col("a"), "</s>"], "cannot stand for a value of type int32"),
        ([col("a"), [[1], [2]]], "has 2 axes"),
        ([col("turns"), col("a")], "items of different types"),
    ],
)
def test_a_mistake_is_a_plan_error(parts, message):
    with pytest.raises(hr.PlanError, match=message):
        evaluated(hr.concat(parts))
