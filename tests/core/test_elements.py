"""What an element may hold, and the form in which NumPy and Arrow receive it."""

import collections
import datetime

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import headrace as hr
from headrace import Dataset, TensorSpec

NUMBERS = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
NUMBERS += ["bool", "float16", "float32", "float64", "datetime64[ns]", "timedelta64[ms]"]
LISTS = TensorSpec((None,), "int64", ragged=True)


def yielding(*values, signature=None):
    return Dataset.from_generator(lambda: iter(values), signature)


def table_of(ds):
    table = pa.RecordBatchReader.from_stream(ds).read_all()
    table.validate(full=True)
    return table


ROUTES = {
    "slices": Dataset.from_tensor_slices,
    "generator": lambda rows: yielding(*rows),
    "map": lambda rows: Dataset.from_tensor_slices(rows).map(lambda row: row),
    "unbatch": lambda rows: Dataset.from_tensor_slices(rows).batch(4).map(lambda b: b).unbatch(),
    "cache": lambda rows: Dataset.from_tensor_slices(rows).cache(),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("shape", [(), (1,), (2, 3), (0,), (2, 0)], ids=str)
def test_every_dtype_keeps_its_values_alone_and_in_a_batch(route, shape):
    for dtype in NUMBERS:
        rows = np.random.default_rng(0).integers(0, 3, (11, *shape)).astype(dtype)
        ds = ROUTES[route](rows)
        elements = list(ds)
        assert all(isinstance(e, np.ndarray if shape else np.generic) for e in elements)
        assert_array_equal(np.array(elements), rows, strict=True)
        batches = list(ds.batch(3))
        assert [len(b) for b in batches] == [3, 3, 3, 2]
        assert_array_equal(np.concatenate(batches), rows, strict=True)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("texts", [["", "naïve 猫", "a\0", "x" * 70_000], [b"", b"\xff\0", b"a"]])
def test_text_is_str_or_bytes_and_an_object_array_in_a_batch(route, texts):
    ds = ROUTES[route](texts)
    assert [(type(e), e) for e in ds] == [(type(t), t) for t in texts]
    (batch,) = ds.batch(8)
    assert batch.dtype == object
    assert batch.tolist() == texts


@pytest.mark.parametrize(
    "view",
    [np.transpose, lambda a: a[::-1], lambda a: a[:, ::2], lambda a: a.astype(">i4")],
    ids=["transposed", "reversed", "strided", "big-endian"],
)
def test_arrays_of_any_layout_keep_their_values(view):
    rows = view(np.arange(24, dtype=np.int32).reshape(4, 6))
    for ds in (Dataset.from_tensor_slices(rows), yielding(*rows)):
        assert [row.tolist() for row in ds] == rows.tolist()


def test_tuples_and_dicts_nest_freely_and_keep_their_order():
    x = np.arange(4)
    ds = Dataset.from_tensor_slices({"z": (x, {"0": x * 2}), "value": (x * 3,)})
    for each in (ds, ds.map(lambda e: e), ds.batch(3).unbatch()):
        assert list(each)[1] == {"z": (1, {"0": 2}), "value": (3,)}
        assert list(next(iter(each))) == ["z", "value"]
    assert next(iter(ds.batch(2)))["z"][1]["0"].tolist() == [0, 2]


@pytest.mark.parametrize("element", [{"value": 1}, {"0": 1, "1": 2}, (1,), ((1,),), (1, {}, ())])
def test_structures_that_look_alike_in_arrow_stay_apart(element):
    assert list(yielding(element, element)) == [element, element]


def test_a_tuple_is_unpacked_into_arguments_and_a_list_is_data():
    ds = Dataset.from_tensor_slices(([1, 2], [[3, 4], [5, 6]])).map(lambda a, b: [a, *b])
    assert [e.tolist() for e in ds] == [[1, 3, 4], [2, 5, 6]]
    pair = collections.namedtuple("pair", "x y")
    assert list(Dataset.range(2).map(lambda i: pair(i, -i))) == [(0, 0), (1, -1)]


@pytest.mark.parametrize("rows", [7, 50_000])
def test_a_function_may_reuse_the_array_that_it_returns(rows):
    reused = np.zeros(rows, np.int32)

    def fill(i):
        reused[:] = i
        return reused

    assert [set(a.tolist()) for a in Dataset.range(20).map(fill)] == [{i} for i in range(20)]


def test_unequal_shapes_come_singly_and_a_batch_of_them_names_padded_batch():
    ds = Dataset.range(4).map(lambda i: np.ones((i // 2 + 1, 2)))
    assert [e.shape for e in ds] == [(1, 2), (1, 2), (2, 2), (2, 2)]
    assert [b.shape for b in ds.batch(2)] == [(2, 1, 2), (2, 2, 2)]
    with pytest.raises(hr.Error, match="padded_batch"):
        list(ds.batch(3))


def test_batches_of_batches_gain_a_dimension_each():
    ds = Dataset.range(12).batch(2).batch(3)
    assert_array_equal(np.array(list(ds)), np.arange(12).reshape(2, 3, 2), strict=True)
    assert list(ds.unbatch().unbatch()) == list(range(12))
    assert ds.element_spec == TensorSpec((None, None), "int64")


def test_a_function_may_reduce_a_batch_or_change_its_length():
    batches = Dataset.range(5).batch(2)
    assert list(batches.map(lambda b: b.sum())) == [1, 5, 4]
    assert [b.tolist() for b in batches.map(lambda b: b[b > 1])] == [[], [2, 3], [4]]
    mixed = batches.map(lambda b: {"rows": b, "count": len(b)})
    assert [(e["rows"].tolist(), e["count"]) for e in mixed] == [([0, 1], 2), ([2, 3], 2), ([4], 1)]


def test_the_kind_of_a_result_does_not_depend_on_one_batchs_values():
    ds = Dataset.range(5).batch(2).map(lambda b: (b, np.zeros(2)))
    assert [(a.shape, b.shape) for a, b in ds] == [((2,), (2,)), ((2,), (2,)), ((1,), (2,))]


def test_output_signature_decides_structure_and_dtype():
    as_tensor = Dataset.range(2).map(lambda i: (i,), output_signature=TensorSpec((1,), "int64"))
    assert [e.tolist() for e in as_tensor] == [[0], [1]]
    signature = {"a": TensorSpec((), np.uint8), "b": (TensorSpec((None,), "float32"),)}
    (element,) = yielding({"b": [[1, 2]], "a": 3}, signature=signature)
    assert_array_equal(element["a"], np.uint8(3), strict=True)
    assert_array_equal(element["b"][0], np.array([1, 2], np.float32), strict=True)


@pytest.mark.parametrize(
    ("value", "spec"),
    [
        (256, TensorSpec((), "uint8")),
        (0.5, TensorSpec((), "int64")),
        ("1", TensorSpec((), "int64")),
        ([1, 2, 3], TensorSpec((2,), "int64")),
        ([1], TensorSpec((), "int64")),
        ([[1]], TensorSpec((None,), "int64")),
        ((1,), (TensorSpec((), "int64"),) * 2),
        ({"b": 1}, {"a": TensorSpec((), "int64")}),
    ],
    ids=str,
)
def test_a_result_that_does_not_fit_the_signature_is_a_data_error(value, spec):
    with pytest.raises(hr.DataError):
        list(yielding(value, signature=spec))


@pytest.mark.parametrize(
    ("first", "later"),
    [(0.5, 2), (1, 2.0), (np.float32(1), 0.5), (np.uint8(1), 255), ([0.5], []), ([1], [2, 3])],
    ids=str,
)
def test_later_results_convert_to_the_type_of_the_first(first, later):
    _, second = yielding(first, later)
    assert_array_equal(second, np.asarray(later, np.asarray(first).dtype), strict=True)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (1, 0.5),
        (1, float("nan")),
        (0.5, 2**53 + 1),
        (np.uint8(1), -1),
        (np.float32(1), 1e300),
        (True, 2),
        (1, "1"),
        (1, [1]),
        ([1], [[1]]),
        ((1, 2), (1, 2, 3)),
        ({"a": 1}, {"a": 1, "b": 2}),
        ({"a": 1}, (1,)),
    ],
    ids=str,
)
def test_a_later_result_that_would_lose_something_is_a_data_error(first, later):
    it = iter(yielding(first, later))
    next(it)
    with pytest.raises(hr.DataError):
        next(it)


def test_dict_results_are_matched_by_name():
    assert list(yielding({"a": 1, "b": 2}, {"b": 3, "a": 4}))[1] == {"a": 4, "b": 3}


def test_the_first_result_fixes_the_type_in_a_parallel_map_and_across_inner_datasets():
    parallel = Dataset.range(500).map(lambda i: int(i) or 0.5, num_parallel_calls=4)
    inner = Dataset.range(3).interleave(lambda i: yielding(int(i) or 0.5), num_parallel_calls=3)
    for ds in (parallel, inner):
        assert {type(e) for e in ds} == {np.float64}


@pytest.mark.parametrize("value", [object(), {1: 2}, 1j, 2**64, {3}, [1, "a"], [[1], [1, 2]]])
def test_a_value_that_arrow_cannot_hold_is_a_data_error(value):
    with pytest.raises(hr.DataError):
        list(yielding(value))


def test_large_integers_never_round_on_their_way_in():
    (hashes,) = yielding([2**63 + 1, 1])
    assert (hashes.dtype, hashes.tolist()) == (np.uint64, [2**63 + 1, 1])
    for values in (pa.array([2**53 + 1, None]), [2**63 + 1, -1]):
        with pytest.raises(hr.PlanError, match="integers that"):
            Dataset.from_tensor_slices(values)
    assert list(Dataset.from_tensor_slices([1e300, 1])) == [1e300, 1]


def test_a_python_duration_is_a_timedelta64():
    assert list(yielding(datetime.timedelta(days=1))) == [np.timedelta64(1, "D")]


def test_lists_are_arrays_alone_and_ragged_in_a_batch():
    rows = [[1, 2], [], [3], [4, 5, 6], []]
    ds = yielding(*rows, signature=LISTS)
    assert [e.tolist() for e in ds] == rows
    first, second = ds.batch(3)
    assert_array_equal(second.offsets, np.array([0, 3, 3]), strict=True)
    assert first.to_dense(fill=-1).tolist() == [[1, 2], [-1, -1], [3, -1]]
    assert [e.tolist() for e in ds.batch(2).map(lambda ragged: ragged).unbatch()] == rows
    assert all(isinstance(b, hr.Ragged) for b in ds.batch(1))


def test_a_batchs_lists_of_lists_become_ragged_even_when_they_are_level():
    ds = Dataset.from_tensor_slices(["a b", "c d", "", "e"]).batch(2)
    words = ds.map(lambda lines: {"words": [line.split() for line in lines]})
    assert [b["words"].offsets.tolist() for b in words] == [[0, 2, 4], [0, 0, 1]]
    assert [e["words"].tolist() for e in words.unbatch()] == [["a", "b"], ["c", "d"], [], ["e"]]


def test_a_ragged_with_wrong_offsets_is_a_data_error():
    with pytest.raises(hr.DataError, match="offsets"):
        list(Dataset.range(2).batch(2).map(lambda b: hr.Ragged(b, [0, 1, 9])))


def nullable(value, dtype):
    return yielding({"x": value}, {"x": None}, signature={"x": TensorSpec((), dtype)})


def test_a_null_float_is_nan_and_null_text_is_none():
    assert_array_equal([e["x"] for e in nullable(1.5, "float32")], [1.5, np.nan])
    assert_array_equal(next(iter(nullable(1.5, "float32").batch(2)))["x"], [1.5, np.nan])
    for text, dtype in (("a", "string"), (b"a", "bytes")):
        assert [e["x"] for e in nullable(text, dtype)] == [text, None]
        assert next(iter(nullable(text, dtype).batch(2)))["x"].tolist() == [text, None]


def test_a_null_integer_names_its_column_and_fill_null():
    ds = nullable(7, "int64")
    for each in (ds, ds.batch(2), ds.map(lambda e: e)):
        with pytest.raises(hr.DataError, match='(?s)"x".*fill_null'):
            list(each)
    assert list(ds.map(hr.col("x").fill_null(-1))) == [7, -1]
    assert table_of(ds)["x"].to_pylist() == [7, None]


def test_element_spec_gives_structure_shapes_and_dtypes():
    ds = Dataset.from_tensor_slices({"x": np.zeros((6, 2, 3), np.uint8), "y": (list("abcdef"),)})
    assert ds.element_spec == {"x": TensorSpec((2, 3), "uint8"), "y": (TensorSpec((), "string"),)}
    assert ds.batch(4).element_spec["x"].shape == (None, 2, 3)
    assert ds.batch(4, drop_remainder=True).element_spec["x"].shape == (4, 2, 3)
    assert ds.batch(4).unbatch().element_spec == ds.element_spec
    assert ds.map(lambda e: e["x"] / 2).element_spec == TensorSpec((None, None), "float64")
    lists = yielding([1], signature=LISTS).batch(2)
    assert lists.element_spec == TensorSpec((None, None), "int64", ragged=True)


def test_element_spec_runs_one_element_at_most_and_keeps_the_epoch():
    def build():
        return Dataset.range(1000).shuffle(seed=0).map(lambda i: calls.append(i) or i)

    calls = []
    probed = build()
    assert probed.element_spec == TensorSpec((), "int64")
    assert len(calls) == 1
    assert list(probed) == list(build())
    assert len(calls) == 2001


def test_a_declared_element_spec_runs_nothing():
    spec = TensorSpec((3,), "float16")
    ds = Dataset.range(3).map(lambda i: 1 / 0, output_signature=spec)
    assert ds.element_spec == spec


def test_the_arrow_stream_gives_a_record_batch_for_each_batch():
    rng = np.random.default_rng(0)
    flags, names = rng.random(21) < 0.5, [str(i) * i for i in range(21)]
    ds = Dataset.from_tensor_slices({"i": np.arange(21), "pair": {"flag": flags, "name": names}})
    pair = pa.StructArray.from_arrays([flags, pa.array(names, pa.large_string())], ["flag", "name"])
    want = pa.table({"i": np.arange(21), "pair": pair})
    for each, rows in ((ds, want), (ds.cache().skip(3), want[3:]), (ds.map(lambda e: e), want)):
        table = table_of(each.batch(9))
        assert table.equals(rows)
        assert [len(b) for b in table.to_batches()][:2] == [9, 9]


def test_arrow_marks_tuples_and_bare_values():
    bare, pairs = table_of(Dataset.range(2)), table_of(yielding((1, b"a")))
    assert bare.to_pydict() == {"value": [0, 1]}
    assert bare.schema.metadata[b"headrace.kind"] == b"value"
    assert pairs.to_pydict() == {"0": [1], "1": [b"a"]}
    assert pairs.schema.metadata[b"headrace.kind"] == b"tuple"
    assert pairs.schema.field("1").type == pa.large_binary()


def test_tensors_and_lists_have_arrows_own_types():
    rows = np.arange(30, dtype=np.float32).reshape(5, 2, 3)
    column = table_of(Dataset.from_tensor_slices(rows).batch(2))["value"].combine_chunks()
    assert column.type == pa.fixed_shape_tensor(pa.float32(), (2, 3))
    assert_array_equal(column.to_numpy_ndarray(), rows, strict=True)
    varying = table_of(yielding(np.ones((1, 2)), np.ones((2, 1))))["value"].combine_chunks()
    stored = getattr(varying, "storage", varying).to_pylist()
    assert stored == [{"data": [1, 1], "shape": [1, 2]}, {"data": [1, 1], "shape": [2, 1]}]
    lists = table_of(yielding([1], [], [2, 3], signature=LISTS).batch(2))["value"]
    assert (lists.type, lists.to_pylist()) == (pa.large_list(pa.int64()), [[1], [], [2, 3]])


def test_arrays_of_text_reach_arrow_and_come_back():
    table = table_of(yielding([["a", "b"]], [["c"], ["d"]]))
    assert table["value"].to_pylist()[1] == {"data": ["c", "d"], "shape": [2, 1]}
    assert [e["value"].tolist() for e in Dataset.from_arrow(table)] == [
        [["a", "b"]],
        [["c"], ["d"]],
    ]


def test_an_empty_stream_has_the_schema_that_the_plan_fixes():
    for ds in (Dataset.range(0), yielding(signature=TensorSpec((), "int64"))):
        table = table_of(ds.batch(2))
        assert (len(table), table.schema.types) == (0, [pa.int64()])


def test_the_arrow_stream_reports_an_error_and_advances_the_epoch():
    with pytest.raises((OSError, pa.ArrowException), match="ZeroDivisionError"):
        table_of(Dataset.range(9).map(lambda i: 1 // int(i - 5)).batch(2))
    streamed, iterated = (Dataset.range(50).shuffle(seed=1) for _ in range(2))
    for _ in range(2):
        assert table_of(streamed)["value"].to_pylist() == list(iterated)
