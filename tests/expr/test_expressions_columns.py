"""Shapes, lists, nulls, text and features, against NumPy and pyarrow."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import headrace as hr

x, y = hr.col("x"), hr.col("y")


def to_source(array):
    """Return data for from_tensor_slices, and the dtype to cast it to."""
    if pa.types.is_list(array.type):
        values, dtype = to_source(array.values)
        return hr.Ragged(values, array.offsets.to_numpy().astype("int64")), dtype
    if array.null_count and not pa.types.is_string(array.type):
        # NumPy has no null number, so these go in as text.
        text = array.cast(pa.string()).to_numpy(zero_copy_only=False)
        return text, array.drop_null().to_numpy().dtype.name
    return array.to_numpy(zero_copy_only=False), None


def table(**columns):
    parts = {name: to_source(pa.array(values)) for name, values in columns.items()}
    ds = hr.Dataset.from_tensor_slices({name: data for name, (data, _) in parts.items()})
    return ds.map({n: hr.col(n).cast(to) if to else hr.col(n) for n, (_, to) in parts.items()})


def rows(expression, **columns):
    """Return the results through Arrow, where nulls stay nulls."""
    ds = table(**columns).map({"out": expression}).batch(3)
    return pa.RecordBatchReader.from_stream(ds).read_all()["out"].to_pylist()


def sources(kind):
    """Return a dataset of arrays held in the given way, and the arrays."""
    rng = np.random.default_rng(0)
    lengths = [6] * 20 if kind == "fixed" else rng.integers(0, 7, 20)
    arrays = [rng.integers(0, 9, (n,) if kind == "list" else (n, 2)) for n in lengths]
    if kind == "fixed":
        return hr.Dataset.from_tensor_slices({"x": np.stack(arrays)}), arrays
    if kind == "list":
        return table(x=pa.array(arrays, pa.list_(pa.int64()))), arrays
    signature = {"x": hr.TensorSpec((None, 2), "int64")}
    return hr.Dataset.from_generator(lambda: ({"x": a} for a in arrays), signature), arrays


def padded(a, n, fill):
    return np.concatenate([a, np.full((n - len(a), *a.shape[1:]), fill)])


SHAPES = [
    (x * 2 + x, lambda a: a * 3),
    (x * x.length(), lambda a: a * len(a)),
    (x.length(), lambda a: np.int64(len(a))),
    (x.reshape(-1), lambda a: a.reshape(-1)),
    (x.reshape(1, -1, 1) + np.arange(2), lambda a: a.reshape(1, -1, 1) + np.arange(2)),
    (x.pad_to(8), lambda a: padded(a, 8, 0)),
    (x[:3].pad_to(3, fill=-1)[-1], lambda a: padded(a[:3], 3, -1)[-1]),
    (x.one_hot(7), lambda a: np.eye(9, 7, dtype="float32")[a]),
    (hr.stack([x, x * 0.5]), lambda a: np.stack([a, a * 0.5])),
    (x.bucketize([2, 4.5]), lambda a: np.digitize(a, [2, 4.5])),
    (x.lookup([5, 0], default=-1), lambda a: np.select([a == 5, a == 0], [0, 1], -1)),
]


@pytest.mark.parametrize("kind", ["fixed", "variable", "list"])
@pytest.mark.parametrize(("expression", "reference"), SHAPES, ids=[repr(e) for e, _ in SHAPES])
def test_each_example_matches_numpy(kind, expression, reference):
    ds, arrays = sources(kind)
    size = 7 if kind == "fixed" else 1  # Tensors of unequal shapes cannot share a batch.
    for pipeline in (ds.map(expression), ds.batch(size).map(expression).unbatch()):
        results = list(pipeline)
        assert len(results) == len(arrays)
        for got, a in zip(results, arrays):
            np.testing.assert_array_equal(got, reference(a), strict=True)


@pytest.mark.parametrize("kind", ["fixed", "variable", "list"])
def test_slices_follow_python(kind):
    ds, arrays = sources(kind)
    ends = [None, -9, -2, 0, 1, 4, 9]
    slices = [slice(a, b, step) for a in ends for b in ends for step in (None, 2, -1, -3)]
    results = list(ds.map(tuple(x[s] for s in slices)))
    assert len(results) == len(arrays)
    for parts, a in zip(results, arrays):
        for got, s in zip(parts, slices):
            np.testing.assert_array_equal(got, a[s], err_msg=str(s), strict=True)


def test_scalars_stack_into_one_tensor():
    ds = table(x=pa.array([1, None], pa.int16()), y=pa.array([0.5, 2], pa.float32()))
    (got,) = ds.map(hr.stack([x, y, 7])).batch(2)
    np.testing.assert_array_equal(got, np.float32([[1, 0.5, 7], [np.nan, 2, 7]]), strict=True)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (x.pad_to(2), r"has length 3.*\[:2\]"),
        (x + y, r"shapes \[3\] and \[2\]"),
        (x.reshape(2), "has 3 values"),
        (x[2:][::-1].pad_to(0), "has length 1"),
    ],
)
def test_a_row_of_the_wrong_shape_is_an_error_that_can_be_skipped(expression, message):
    ds = table(x=[[1, 2], [1, 2, 3], [4, 5]], y=[[1, 2]] * 3)
    with pytest.raises(hr.DataError, match=message):
        list(ds.map(expression))
    assert len(list(ds.map(expression).ignore_errors())) == 2


def test_nulls_propagate_as_in_arrow():
    rng = np.random.default_rng(1)
    a, b = (pa.array(rng.integers(0, 4, 700), mask=rng.random(700) < 0.3) for _ in range(2))
    for expression, want in [
        (x * 2 + y, pc.add(pc.multiply(a, 2), b)),
        ((x < y) & (y > 1), pc.and_kleene(pc.less(a, b), pc.greater(b, 1))),
        ((x > 1) | (y > 1), pc.or_kleene(pc.greater(a, 1), pc.greater(b, 1))),
        ((x > 1) ^ (y > 1), pc.xor(pc.greater(a, 1), pc.greater(b, 1))),
        (x.is_null() | (x > 1), pc.fill_null(pc.greater(a, 1), True)),
        (~((x > 1) & False), pa.array([True] * 700)),
        (x & y, pc.bit_wise_and(a, b)),
        (hr.where(x > 1, y, 9), pc.if_else(pc.greater(a, 1), b, 9)),
        (hr.where(x.is_null(), y, x), pc.coalesce(a, b)),
        (x.fill_null(y) + 1, pc.add(pc.coalesce(a, b), 1)),
        ((x + y).fill_null(-1), pc.fill_null(pc.add(a, b), -1)),
        ((x + y).is_null(), pc.is_null(pc.add(a, b))),
        (x.lookup([0, 1, 2]), a),
    ]:
        assert rows(expression, x=a, y=b) == want.to_pylist(), expression


def test_a_filter_keeps_a_row_that_one_side_of_an_or_keeps():
    ds = table(x=[9, None, 1, None], y=[0, 1, 2, 3]).filter((x > 5) | (y == 1))
    assert list(ds.map(y)) == [0, 1]


def test_fill_null_also_replaces_nan_and_null_items():
    assert rows(x.fill_null(0), x=[1.5, None, float("nan")]) == [1.5, 0, 0]
    assert rows(x.is_null(), x=[1.5, None, float("nan")]) == [False, True, False]
    assert rows(x.fill_null("?"), x=["a", None, ""]) == ["a", "?", ""]
    assert rows(x + 1, x=[[1, None], []]) == [[2, None], []]
    assert rows(x.fill_null(7), x=[[1, None], []]) == [[1, 7], []]


def test_lists_of_lists_are_computed_item_by_item():
    assert rows(x * y, x=[[[1], [2, 3]], [[4]]], y=[10, 2]) == [[[10], [20, 30]], [[8]]]


def test_text_compares_with_text():
    words = ["b", "", "é", None, "ab"]
    for expression, want in [
        (x == "b", pc.equal(words, "b")),
        (x != "b", pc.not_equal(words, "b")),
        (x > "ab", pc.greater(words, "ab")),
        (x <= y, pc.less_equal(words, words[::-1])),
        (x.length(), pc.utf8_length(words)),
        (hr.where(x == "", "empty", x), pc.if_else(pc.equal(words, ""), "empty", words)),
    ]:
        assert rows(expression, x=words, y=words[::-1]) == want.to_pylist(), expression
    assert rows(x == b"\xff", x=[b"\xff", b"a"]) == [True, False]


def test_text_casts_to_numbers():
    assert rows(x.cast("int16"), x=[" -7\n", None, "300"]) == [-7, None, 300]
    assert rows(x.cast("float32"), x=[b"1.5e1"]) == [15]
    with pytest.raises(hr.DataError, match='"300".*int8'):
        list(table(x=["300"]).map(x.cast("int8")))


def test_lookup_sends_unknown_words_past_the_vocabulary():
    assert rows(x.lookup(np.array(["b", "a"])), x=["a", "z", None, "b"]) == [1, 2, None, 0]
    assert rows(x.lookup(["b", "a"], default=0), x=[["a", "z"], []]) == [[1, 0], []]


@pytest.mark.parametrize("dtype", ["int8", "int64", "uint64", "float32", "float64"])
@pytest.mark.parametrize("count", [0, 1, 2, 5, 16, 100])
def test_bucketize_counts_the_boundaries_reached(dtype, count):
    rng = np.random.default_rng(count)
    boundaries = sorted((rng.integers(-200, 1200, count) / 10).tolist())
    values = (np.arange(1270) / 10).astype(dtype)
    (got,) = table(x=values).map(x.bucketize(boundaries)).batch(len(values))
    np.testing.assert_array_equal(got, sum((values >= b for b in boundaries), 0 * got))


def test_bucketize_is_exact_at_the_ends():
    assert rows(x.bucketize([2**62 + 1, float("inf")]), x=[2**62, 2**62 + 1]) == [0, 1]
    assert rows(x.bucketize([0, 1]), x=[float("-inf"), float("nan")]) == [0, 2]


def arrow_values(expression, **columns):
    return pa.table(hr.Dataset.from_arrow(pa.table(columns)).map(expression))[0].to_pylist()


@pytest.mark.parametrize("dtype", [pa.decimal128(5, 2), pa.decimal256(50, 2)])
def test_decimals_are_filled_chosen_and_padded_exactly(dtype):
    low, high, fill = Decimal("-2.25"), Decimal("1.50"), Decimal("-0.10")
    prices, lists = pa.array([high, None, low], dtype), pa.array([[low]], pa.list_(dtype))
    assert arrow_values(x.fill_null(-0.1), x=prices) == [high, fill, low]
    assert arrow_values(x.fill_null(y), x=prices, y=prices[::-1].fill_null(fill))[1] == fill
    assert arrow_values(hr.where(y, x, 7), x=prices, y=[False, True, True]) == [7, None, low]
    assert arrow_values(x.pad_to(2, 3), x=lists) == [[low, 3]]
    for wrong in (x.fill_null(0.001), x.fill_null(1e60), x * 2, x > 0):
        with pytest.raises(hr.PlanError, match='cast."float64"'):
            arrow_values(wrong, x=prices)


def test_a_date_that_fills_dates_keeps_them_dates():
    days = [datetime.date(2020, 1, 1), datetime.date(1969, 7, 20)]
    assert arrow_values(x.fill_null(days[1]), x=[days[0], None]) == days


def test_a_bare_tensor_is_indexed_like_any_other():
    rows = hr.Dataset.from_tensor_slices(np.arange(12).reshape(2, 3, 2))
    assert list(rows.map(hr.col()[1][-1])) == [3, 9]
