"""A list of objects is a list of dicts in Python, with None for a null, and may be returned."""

import datetime
import json
import pickle
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.resume import chunk_rows

import headrace as hr
from headrace import Dataset, TensorSpec, col

CALL = {"function": {"name": "add", "arguments": {"a": 1, "b": [0.5, 2.0], "exact": True}}}
CHATS = [
    [{"role": "user", "content": "Grüß Gott"}, {"role": "assistant", "content": "Hi"}],
    [],
    [{"role": "user", "content": "1+2?"}, {"role": "assistant", "tool_calls": [CALL]}],
    [{"role": "tool", "content": "3", "cost": 7}],
]
ROWS = [{"n": n, "messages": chat} for n, chat in enumerate([*CHATS, None, [None]])]
TABLE = pa.Table.from_pylist(ROWS)
FILLED = TABLE["messages"].to_pylist()  # With None for each key that a turn lacks.


def same(got, want):
    """json tells 1 from 1.0 and True, minds the order of keys, and refuses NumPy's values."""
    assert json.dumps(got) == json.dumps(want)


def messages(ds):
    return [row["messages"] for row in ds]


def batched_messages(ds):
    return [chat for batch in ds for chat in batch["messages"]]


@pytest.fixture(params=["jsonl", "parquet", "arrow"])
def chats(request, tmp_path):
    if request.param == "arrow":
        return Dataset.from_arrow(TABLE)
    path = tmp_path / f"chats.{request.param}"
    if request.param == "parquet":
        pq.write_table(TABLE, path)
        return hr.read_parquet(path)
    path.write_text("".join(json.dumps(row) + "\n" for row in TABLE.to_pylist()))
    return hr.read_jsonl(path)


def test_elements_arguments_and_a_batchs_rows_are_lists_of_dicts(chats):
    same(messages(chats), FILLED)
    assert list(chats.map(lambda row: json.dumps(row["messages"]))) == list(map(json.dumps, FILLED))
    (batch,) = chats.batch(6)
    for rows in (batch["messages"], pickle.loads(pickle.dumps(batch["messages"]))):
        same(list(rows), FILLED)
        same(rows.tolist(), FILLED)
        same([rows[i] for i in range(-6, 6)], FILLED * 2)
        same(list(rows[2:5]), FILLED[2:5])
    (twice,) = chats.batch(3).batch(2)
    same(list(twice["messages"]), [FILLED[:3], FILLED[3:]])


def test_a_key_that_a_turn_of_a_jsonl_file_lacks_is_none(tmp_path):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    same(messages(hr.read_jsonl(tmp_path / "a.jsonl")), FILLED)


def test_a_batch_keeps_its_columns(chats):
    (batch,) = chats.take(4).batch(4)
    assert batch["messages"].offsets.tolist() == [0, 2, 2, 4, 5]
    assert batch["messages"].values["role"].tolist() == [*["user", "assistant"] * 2, "tool"]
    assert batch["messages"].values["cost"] == [None, None, None, None, 7]
    same(messages(Dataset.from_tensor_slices(batch)), FILLED[:4])


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_lists_that_pass_through_a_function_keep_their_columns(executor):
    source = Dataset.from_arrow(TABLE)
    for start in (0, 1, 4):  # It begins with a full list, an empty one and a null.
        rest = source.skip(start).map(lambda row: {**row}, executor=executor)
        assert pa.table(rest).equals(pa.table(source.skip(start)))
    batches = source.batch(2).map(lambda batch: batch, executor=executor)
    assert pa.table(batches).equals(pa.table(source))


def test_a_function_on_a_batch_may_return_its_rows_or_new_ones():
    batches = Dataset.from_arrow(TABLE).batch(2)
    same(batched_messages(batches.map(lambda b: {"messages": list(b["messages"])})), FILLED)
    made = batches.map(lambda b: {"messages": [ROWS[n]["messages"] for n in b["n"]], "n": b["n"]})
    same(messages(made.unbatch()), [row["messages"] for row in ROWS])
    assert list(batches.map(lambda b: [{"n": n} for n in b["n"]]).unbatch())[5] == {"n": 5}


SOURCES = {
    "from_sequence": Dataset.from_sequence,
    "processes": lambda rows: Dataset.from_sequence(rows, executor="process"),
    "from_generator": lambda rows: Dataset.from_generator(lambda: rows),
    "map": lambda rows: Dataset.range(len(rows)).map(rows.__getitem__, num_parallel_calls=3),
    "from_tensor_slices": lambda rows: Dataset.from_tensor_slices(
        {"messages": [row["messages"] for row in rows]}
    ),
}


@pytest.mark.parametrize("source", SOURCES)
def test_what_a_function_returns_is_kept_as_it_is_whatever_came_first(source, tmp_path):
    odd = [{"content": [{"type": "text"}], "cost": 0.5}, {"cost": 2**70, "content": float("inf")}]
    want = [*(row["messages"] for row in ROWS), odd]
    ds = SOURCES[source]([{"messages": chat} for chat in want])
    same(messages(ds), want)
    same(batched_messages(ds.batch(4).map(lambda b: b)), want)
    same(messages(ds.map(lambda row: row)), want)
    cached = ds.cache(tmp_path, key="k")
    same([messages(cached), messages(cached)], [want, want])


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_a_first_none_or_empty_list_takes_its_type_from_a_later_result(rows):
    values = [{"a": None, "b": [], "c": []}] * 4 + [{"a": CHATS[2], "b": CHATS[0], "c": [0.5]}]
    with chunk_rows(rows):
        got = list(Dataset.from_sequence(values))
    same([{**row, "c": row["c"].tolist()} for row in got], values)
    assert got[0]["c"].dtype == np.float64


def test_the_cure_for_a_generator_that_begins_with_none_works():
    values = [{"tools": None}, {"tools": CHATS[2]}]
    with pytest.raises(hr.DataError, match=r'\["tools"\].*output_signature.*"json"'):
        list(Dataset.from_generator(lambda: values))
    signature = {"tools": TensorSpec((), "json")}
    same(list(Dataset.from_generator(lambda: values, signature)), values)


def test_arrays_bytes_and_times_survive_inside_a_returned_dict():
    box, day = np.arange(4, dtype=np.float32).reshape(2, 2), np.datetime64("2024-02-29")
    value = {"box": box, "png": b"\xff\0", "n": np.int8(3), "day": day, "price": Decimal("1.10")}
    ((got,),) = Dataset.from_sequence([[value]])
    np.testing.assert_array_equal(got.pop("box"), value.pop("box"), strict=True)
    assert got == value


@pytest.mark.parametrize("value", [[{1: "a"}], [{"a": object()}], [{"a": {2}}]])
def test_what_a_dict_cannot_keep_is_a_data_error(value):
    with pytest.raises(hr.DataError, match="the result cannot be used"):
        list(Dataset.from_sequence([value]))


def test_a_function_may_change_only_some_of_the_lists():
    source = Dataset.from_arrow(TABLE).take(4)

    def adding(turn, to):
        return lambda row: {"messages": row["messages"] + [turn] * int(row["n"] == to)}

    turn, blank = {"role": "assistant", "tool_calls": [CALL]}, dict.fromkeys(FILLED[0][0])
    same(messages(source.map(adding(turn, 3))), [*FILLED[:3], [*FILLED[3], blank | turn]])
    new = {"weight": 1.0}
    same(messages(source.map(adding(new, 0))), [[*FILLED[0], new], *FILLED[1:4]])
    with pytest.raises(hr.DataError, match=r'"weight".*output_signature.*"json"'):
        list(source.map(adding(new, 3)))
    cured = source.map(adding(new, 3), output_signature={"messages": TensorSpec((), "json")})
    same(messages(cured), [*FILLED[:3], [*FILLED[3], new]])


OBJECTS = [
    [{"box": [1, 2], "label": 7}],
    [],
    [{"label": 8, "box": [3, 4]}, {"box": [5, 6], "label": 9}],
]
DECLARED = [{"box": TensorSpec((2,), "float32"), "label": TensorSpec((), "int32")}]


def test_returned_dicts_have_columns_once_they_are_declared():
    plain = Dataset.from_sequence(OBJECTS)
    assert plain.element_spec == [TensorSpec((), "json")]
    assert list(plain.map(col().length())) == [1, 0, 2]
    for refused in (plain.padded_batch(3), plain.map(col()[:]["label"]), plain.map(col() == "7")):
        with pytest.raises(hr.PlanError, match="output_signature"):
            list(refused)
    declared = Dataset.from_sequence(OBJECTS, output_signature=DECLARED)
    assert declared.element_spec == DECLARED
    for ds in (declared, declared.map(lambda objects: objects)):
        (batch,) = ds.padded_batch(3, padding_values=-1)
        want = np.array([[7, -1], [-1, -1], [8, 9]], np.int32)
        np.testing.assert_array_equal(batch["label"], want, strict=True)
        assert batch["box"][2].tolist() == [[3, 4], [5, 6]]


@pytest.mark.parametrize("entry", [{"area": 1}, {"label": 0.5}, {"label": 2**40}, {"box": [1]}])
def test_a_dict_that_does_not_fit_its_declaration_is_a_data_error(entry):
    with pytest.raises(hr.DataError, match="declared"):
        list(Dataset.from_sequence([[entry]], output_signature=DECLARED))


def test_a_list_of_dicts_fits_its_own_spec(chats):
    same(messages(chats.map(lambda row: row, output_signature=chats.element_spec)), FILLED)


def test_files_and_functions_lists_can_be_joined():
    joined = Dataset.from_arrow(TABLE).concatenate(Dataset.from_sequence(ROWS))
    same(messages(joined), FILLED * 2)


def test_a_tensor_with_a_null_item_is_a_list_inside_a_dict():
    t = pa.list_(pa.struct([("box", pa.list_(pa.int32(), 2))]))
    (row,) = Dataset.from_arrow(
        pa.table({"x": pa.array([[{"box": [1, None]}, {"box": [2, 3]}]], t)})
    )
    assert row["x"][0] == {"box": [1, None]}
    np.testing.assert_array_equal(row["x"][1]["box"], np.array([2, 3], np.int32), strict=True)


def test_the_cures_for_a_null_dict_work():
    ds = Dataset.from_arrow(pa.table({"n": [0, 1], "meta": [{"year": 1999}, None]}))
    with pytest.raises(hr.DataError, match=r'\["meta"\] holds a null.*is_null.*select.*fill_null'):
        list(ds)
    assert [row["n"] for row in ds.filter(~col("meta").is_null())] == [0]
    assert list(ds.map(col("meta")["year"].fill_null(0))) == [1999, 0]


LEAVES = {
    pa.int8(): -3,
    pa.uint64(): 2**64 - 1,
    pa.float32(): 0.25,
    pa.bool_(): True,
    pa.string(): "é",
    pa.binary(): b"\xff",
    pa.decimal128(5, 2): Decimal("1.50"),
    pa.date32(): datetime.date(2024, 2, 29),
}


def random_type(r, depth):
    kind = r.choice(["leaf", "list", "fixed", "dict"] if depth else ["leaf"])
    if kind == "dict":
        return pa.struct([(name, random_type(r, depth - 1)) for name in "ab"[: r.randint(1, 2)]])
    if kind == "leaf":
        return r.choice(list(LEAVES))
    return pa.list_(random_type(r, depth - 1), *[2] * (kind == "fixed"))


def random_value(r, t, nulls):
    if r.random() < nulls:
        return None
    if pa.types.is_struct(t):
        return {field.name: random_value(r, field.type, nulls) for field in t}
    if t in LEAVES:
        return LEAVES[t]
    fixed = pa.types.is_fixed_size_list(t)
    if fixed and (t.value_type in LEAVES or pa.types.is_fixed_size_list(t.value_type)):
        nulls = 0  # It is one tensor.
    return [random_value(r, t.value_type, nulls) for _ in range(2 if fixed else r.randint(0, 3))]


def listed(value):
    if isinstance(value, (np.ndarray, np.datetime64)):
        return value.tolist()
    if isinstance(value, dict):
        return {name: listed(entry) for name, entry in value.items()}
    return [listed(item) for item in value] if isinstance(value, list) else value


def test_any_nesting_agrees_with_pyarrow():
    r = random.Random(0)
    for case in range(150):
        t = pa.struct([("x", random_type(r, 3))])
        for _ in range(r.randint(1, 2)):
            t = pa.list_(t, *[2] * (r.random() < 0.2))
        want = [random_value(r, t, 0.2 * (case % 2)) for _ in range(5)]
        ds = Dataset.from_arrow(pa.table({"messages": pa.array(want, t)}))
        for each in (ds, ds.map(lambda row: row), ds.batch(2).map(lambda b: b).unbatch()):
            assert listed(messages(each)) == want, t
            assert listed(batched_messages(each.batch(3))) == want, t
