"""The objects within a JSONL file's chats reach Python exactly as they were written."""

import json

import pytest
from stored import FOLDER

import headrace as hr
from headrace import col


def chat(arguments):
    call = {"type": "function", "function": {"name": "f", "arguments": arguments}}
    turns = [
        {"role": "user", "content": "Hi", "tool_calls": None},
        {"role": "assistant", "content": None, "tool_calls": [call]},
    ]
    return {"messages": turns, "tools": [{"name": "f", "parameters": arguments}]}


# Other keys, another order, an integer beside a float, another kind, and no keys.
ARGUMENTS = [{"a": 1, "b": 2}, {"b": 0.5, "a": 1}, {"a": [1, "é"]}, {"city": {"x": None}}, {}]


def read(tmp_path, rows, **options):
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return hr.read_jsonl(tmp_path / "a.jsonl", **options)


def texts(rows):
    return [json.dumps(row) for row in rows]


def test_tool_calls_and_tools_keep_their_keys_order_and_numbers(tmp_path):
    rows = list(map(chat, ARGUMENTS))
    ds = read(tmp_path, rows)
    passed = ds.map(lambda row: {**row}), ds.batch(2).map(lambda b: b).unbatch()
    for each in (ds, *passed, ds.cache(tmp_path / "cache"), ds.cache(tmp_path / "cache")):
        assert texts(each) == texts(rows)
    assert list(ds.map(col("messages").length())) == [2] * 5


def test_so_do_those_beyond_a_sample_in_which_all_are_alike(tmp_path):
    rows = [chat({"a": 1, "b": 2})] * 6000 + list(map(chat, ARGUMENTS))
    assert texts(read(tmp_path, rows).skip(6000)) == texts(rows[6000:])


@pytest.mark.parametrize(
    "row",
    [
        {"turns": [{"role": "user", "content": [{"type": "image"}, {"text": "Hi"}]}]},
        {"turns": [{"from": "gpt", "value": "", "extra": extra} for extra in ARGUMENTS]},
        {"chosen": {"role": "assistant", "tool_calls": ARGUMENTS}},
        {"answers": [{"name": "f", "arguments": arguments} for arguments in ARGUMENTS]},
    ],
)
def test_other_layouts_of_chats(tmp_path, row):
    assert texts(read(tmp_path, [row])) == texts([row])


def test_objects_outside_chats_and_declared_ones_are_columns(tmp_path):
    row = {"role": "a", "content": "b", "meta": {"n": 1}, "tools": [{"size": {"n": 2}}]}
    assert list(read(tmp_path, [row]).map(col("meta")["n"])) == [1]
    assert read(tmp_path, [row]).element_spec["tools"][0].keys() == {"size"}
    dtypes = {"messages": [{"tool_calls": [{"type": "string"}]}]}
    (turn,) = read(tmp_path, [chat({})], dtypes=dtypes).element_spec["messages"]
    assert turn["tool_calls"][0].keys() == {"type", "function"}


LATE = [{"messages": chat(arguments)["messages"]} for arguments in ARGUMENTS]


@pytest.mark.parametrize("blank", [None, []])
def test_tool_calls_that_are_blank_throughout_the_sample(tmp_path, blank):
    plain = {"messages": [{"role": "user", "content": "Hi" * 600, "tool_calls": blank}]}
    assert texts(read(tmp_path, [plain] * 1000 + LATE).skip(1000)) == texts(LATE)


def test_tool_calls_that_first_come_late_are_kept_whole(tmp_path):
    plain = {"messages": [{"role": "user", "content": "Hi" * 600}]}
    assert texts(read(tmp_path, [plain] * 1000 + LATE).skip(1000)) == texts(LATE)
    cured = hr.read_jsonl(tmp_path / "a.jsonl", dtypes={"messages": [{"tool_calls": "json"}]})
    assert texts(cured.skip(1000)) == texts(LATE)


def test_content_that_is_text_or_parts_keeps_both(tmp_path):
    rows = [{"chat": [{"role": "user", "content": content} for content in ("Hi", ARGUMENTS)]}]
    assert texts(read(tmp_path, rows)) == texts(rows)
    assert texts(read(tmp_path, rows, dtypes={"chat": [{"content": "json"}]})) == texts(rows)


def test_a_state_from_when_tool_calls_were_columns_resumes(tmp_path):
    rest = iter(read(tmp_path, [chat({"a": 1}), chat({"b": {}})]).map(col("messages").length()))
    rest.load_state_dict(json.loads((FOLDER / "chats/state_1.json").read_text()))
    assert list(rest) == [2]
