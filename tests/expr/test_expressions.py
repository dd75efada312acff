"""Building expressions, their structure, and their errors."""

import pickle

import numpy as np
import pytest

import headrace as hr

x = hr.col("x")


@pytest.fixture
def ds():
    return hr.Dataset.from_tensor_slices(
        {"x": np.arange(4), "pair": (np.ones((4, 3)), np.ones((4, 2))), "name": np.array([*"abcd"])}
    )


def test_results_keep_the_structure_and_order_written(ds):
    *_, last = ds.map({"z": (x, {"b": x + 1, "a": hr.col("pair")[-1][0]}), "a": hr.col("name")})
    assert last == {"z": (3, {"b": 4, "a": 1}), "a": "d"}
    assert list(last) == ["z", "a"]
    assert list(last["z"][1]) == ["b", "a"]


def test_filter_takes_a_condition(ds):
    kept = ds.filter((x % 2 == 1) | (hr.col("name") == "a"))
    assert [element["name"] for element in kept] == ["a", "b", "d"]


def test_col_alone_is_a_bare_element():
    assert list(hr.Dataset.range(3).map(hr.col() + 1)) == [1, 2, 3]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (hr.col("y"), 'no column "y".*"x", "pair", "name"'),
        (hr.col("pair")[2], "the columns are 0, 1"),
        (x["a"], 'has no entry "a"'),
        (hr.col() + 1, "choose one of its columns"),
        (hr.col("name") * 2, r'field \["name"\] \(string\) is not a number'),
        (hr.col("name") == 1, "text compares only with text"),
        (hr.col("pair")[0] + hr.col("pair")[1], "do not broadcast"),
        (hr.col("pair")[0].reshape(2, -1), "cannot take the shape"),
        (hr.col("pair")[0].pad_to(2), "longer than 2"),
        (hr.col("pair")[0] & 1, "booleans or integers"),
        (hr.stack([x, hr.col("pair")[0]]), "differ in shape"),
        (x.fill_null(0.5), "0.5 does not fit int64"),
        (x.one_hot(-1), "must be positive"),
        (x.lookup([1, 1]), "has 1 twice"),
        (x.resize(8), "uint8 or uint16 tensor"),
        (x[1:], "not a list or tensor"),
    ],
    ids=repr,
)
def test_mistakes_are_reported_when_the_step_is_added(ds, expression, message):
    with pytest.raises(hr.PlanError, match=message):
        ds.map(expression)


def test_python_idioms_that_cannot_work_say_what_does():
    with pytest.raises(TypeError, match=r"\(a > 0\) & \(b < 1\)"):
        _ = 0 < x < 1
    with pytest.raises(TypeError, match="cannot be iterated"):
        list(x)
    with pytest.raises(hr.PlanError, match="is_null"):
        _ = x == None  # noqa: E711
    with pytest.raises(hr.PlanError, match="sorted"):
        x.lookup({"a", "b"})
    with pytest.raises(hr.PlanError, match="stack"):
        _ = x + [x, x]  # noqa: RUF005


def test_an_expression_is_immutable():
    words = ["a"]
    expression = x.lookup(words)
    words.append("b")
    assert repr(expression) == "col('x').lookup(vocabulary=['a'])"
    with pytest.raises(AttributeError, match="immutable"):
        expression.words = words


def test_repr_reads_as_the_code_that_made_it():
    expression = hr.where(~(x["a"][1:] > np.int8(2)), (1 - hr.col()).cast(np.float32), np.nan)
    assert repr(expression) == (
        "where(~(col('x')['a'][1:] > int8(2)), (1 - col()).cast(dtype='float32'), nan)"
    )


def test_literals_survive_pickle_and_json():
    n = hr.col()
    expressions = (n + 1, n + 1.0, n + (2**62 + 1), n.cast("float32") - np.inf, n * np.nan)
    ds = hr.Dataset.range(1, 2).map(pickle.loads(pickle.dumps(expressions)))
    wanted = (np.int64(2), np.float64(2), np.int64(2**62 + 2), np.float32("-inf"), np.nan)
    for copy in (ds, pickle.loads(pickle.dumps(ds)), hr.Dataset.from_json(ds.to_json())):
        (element,) = copy
        for got, want in zip(element, wanted):
            np.testing.assert_array_equal(got, want, strict=True)
