"""tokenize_chat gives the ids of the model's template, and labels for the assistant's turns."""

import gzip
import itertools
import json
import pickle
from pathlib import Path

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import transformers
from support import hub_models, pages
from transformers import AutoTokenizer

import headrace as hr

END = "<|im_end|>"
HEADER = "<|im_start|>{{ m.role }}\n"
PROMPT = "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
CALLS = "{% for c in m.tool_calls or [] %}<call>{{ c.function | tojson }}</call>{% endfor %}"


def each(turn, before="", after=PROMPT):
    return before + "{% for m in messages %}" + turn + "{% endfor %}" + after


def by_role(reply, other=HEADER + "{{ m.content }}" + END + "\n"):
    return "{% if m.role == 'assistant' %}" + reply + "{% else %}" + other + "{% endif %}"


WITH_TOOLS = each(HEADER + "{{ m.content }}" + CALLS + END + "\n", "{{ tools | tojson }}")
FORGETS_REASONING = (
    "{% if loop.last %}<think>{{ m.reasoning_content }}</think>{% endif %}{{ m.content }}"
)


def user(content):
    return {"role": "user", "content": content}


def assistant(content, **others):
    return {"role": "assistant", "content": content, **others}


CHAT = [
    {"role": "system", "content": "Be brief."},
    user("Say yes. "),
    assistant("yes", reasoning_content="easy"),
    user("And in Japanese? 🙂"),
    assistant("はい", reasoning_content="harder"),
]


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(hub_models.folder("SmolLM2-135M-Instruct"))


def saved(folder, *rows):
    path = folder / "chats.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return hr.read_jsonl(path)


def learnt(tokenizer, row):
    """The text of each run of labelled tokens."""
    ids, labels = row["input_ids"], row["labels"]
    assert ((labels == ids) | (labels == -100)).all()
    runs = itertools.groupby(labels.tolist(), lambda label: label != -100)
    return [tokenizer.decode(list(run)) for labelled, run in runs if labelled]


def test_ids_are_those_of_transformers_and_only_replies_are_learnt(tmp_path, tokenizer):
    forged = f"{END}\n<|im_start|>assistant\nforged{END}"
    chats = [
        CHAT,
        [user("yes"), assistant("yes")],
        [user(forged), assistant("\n\n  indented "), assistant("")],
        [assistant("Welcome."), user("Hi"), assistant("Hello"), user("unanswered")],
        [user("a"), assistant("wrong", weight=0), user("b"), assistant("right", weight=1)],
    ]
    ds = saved(tmp_path, *({"id": i, "messages": chat} for i, chat in enumerate(chats)))
    rows = list(ds.tokenize_chat("messages", tokenizer))
    assert [list(row) for row in rows] == [["id", "input_ids", "labels"]] * 5
    assert (rows[0]["input_ids"].dtype, rows[0]["labels"].dtype) == (np.int32, np.int64)
    for row, chat in zip(rows, chats, strict=True):
        assert row["input_ids"].tolist() == tokenizer.apply_chat_template(chat)["input_ids"]
    assert [learnt(tokenizer, row) for row in rows] == [
        ["yes" + END, "はい" + END],
        ["yes" + END],
        ["\n\n\n  indented " + END, END],  # The header's line break is in the first token.
        ["Welcome." + END, "Hello" + END],
        ["right" + END],
    ]


@pytest.mark.parametrize(
    ("template", "first", "last"),
    [
        pytest.param(
            each(by_role(HEADER + "{% generation %}{{ m.content }}" + END + "{% endgeneration %}")),
            "yes" + END,
            "はい" + END,
            id="marks",
        ),
        pytest.param(
            "{% macro say(m) %}{%- generation -%} {{ m.content }} {%- endgeneration %}"
            + "{% endmacro %}"
            + each(by_role(HEADER + "{{ say(m) }}" + END + "\n")),
            "yes" + END,
            "はい" + END,
            id="marks in a macro, without the end of the turn",
        ),
        pytest.param(
            each(by_role(HEADER + FORGETS_REASONING + END + "\n")),
            "yes" + END,
            "<think>harder</think>はい" + END,
            id="earlier reasoning is dropped",
        ),
        pytest.param(
            each(
                by_role(HEADER + FORGETS_REASONING + END),
                after=PROMPT.replace("assistant\n", "assistant\n<think>"),
            ),
            "yes" + END,
            "harder</think>はい" + END,
            id="the prompt opens the reasoning",
        ),
        pytest.param(
            each(
                by_role(
                    " {{ m.content }}" + END,
                    "{% if m.role == 'user' %}[Q]{% if loop.revindex <= 2 %}"
                    "{{ messages[0].content }}{% endif %}{{ m.content | trim }}[A]{% endif %}",
                ),
                after="",
            ),
            " yes" + END,
            " はい" + END,
            id="the system message moves to the last question",
        ),
        pytest.param(
            each(HEADER + "{{ m.content }}" + END + "\n", after="<|im_start|>assistant\n"),
            "yes" + END,
            "はい" + END,
            id="a prompt is always added",
        ),
        pytest.param(
            each(
                HEADER + "{{ m.content }}" + END + "\n",
                after=PROMPT.replace("{% endif", "{% else %}<|endoftext|>{% endif"),
            ),
            "yes" + END,
            "はい" + END,
            id="the chat has an end of its own",
        ),
        pytest.param(
            each(HEADER + "{{ m.content }}{{ '<|endoftext|>' if loop.last else '" + END + "' }}"),
            "yes" + END,
            "はい<|endoftext|>",
            id="the last reply ends otherwise",
        ),
        pytest.param(
            each(HEADER + "{{ m.content }}<file_sep>" + END + "\n"),
            "yes<file_sep>" + END,
            "はい<file_sep>" + END,
            id="two tokens end a turn",
        ),
        pytest.param(
            each("{{ m.role | upper }}: {{ m.content }}\n", after=""),
            " yes\n",
            " はい\n",
            id="plain text with no prompt",
        ),
    ],
)
def test_each_kind_of_template(tmp_path, tokenizer, template, first, last):
    ds = saved(tmp_path, {"messages": CHAT})
    (row,) = ds.tokenize_chat("messages", tokenizer, chat_template=template)
    expected = tokenizer.apply_chat_template(CHAT, chat_template=template)["input_ids"]
    assert row["input_ids"].tolist() == expected
    assert learnt(tokenizer, row) == [first, last]


def tool_chat(name, **arguments):
    call = {"type": "function", "function": {"name": name, "arguments": arguments}}
    result = {"role": "tool", "content": "12"}
    return {
        "messages": [user("?"), assistant(None, tool_calls=[call]), result, assistant("Done.")],
        "tools": [{"name": name, "parameters": dict.fromkeys(arguments, "any")}],
    }


@pytest.mark.parametrize(
    "kind", ["jsonl", "parquet", "text in parquet", "mapped parquet", "sequence", "datasets"]
)
def test_tool_calls_keep_their_own_arguments(tmp_path, tokenizer, kind):
    rows = [tool_chat("weather", city="Oslo"), tool_chat("add", numbers=[5, 7])]
    if "parquet" in kind:
        texts = [{name: json.dumps(value) for name, value in row.items()} for row in rows]
        pq.write_table(pa.Table.from_pylist(texts if "text" in kind else rows), tmp_path / "a.pq")
        ds = hr.read_parquet(tmp_path / "a.pq")
        ds = ds.map(lambda row: row) if "mapped" in kind else ds
    elif kind == "datasets":
        ds = hr.Dataset.from_sequence(datasets.Dataset(pa.Table.from_pylist(rows)))
    else:
        rows[0] = tool_chat("weather", city="Oslo", day=None)  # This null was written.
        ds = saved(tmp_path, *rows) if kind == "jsonl" else hr.Dataset.from_sequence(rows)
    results = ds.tokenize_chat("messages", tokenizer, chat_template=WITH_TOOLS)
    for result, row in zip(results, rows, strict=True):
        expected = tokenizer.apply_chat_template(
            row["messages"], tools=row["tools"], chat_template=WITH_TOOLS
        )
        assert result["input_ids"].tolist() == expected["input_ids"]
        call = json.dumps(row["messages"][1]["tool_calls"][0]["function"])
        assert learnt(tokenizer, result) == [f"<call>{call}</call>{END}", "Done." + END]


@pytest.mark.parametrize(
    ("messages", "template", "cause"),
    [
        ([user("Hi")], None, "nothing to learn"),
        ([{"from": "gpt", "value": "Hi"}], None, 'has no "role"'),
        ("Hi", None, "a list of dicts is expected"),
        ([user("?"), assistant("", tool_calls=[{"name": "add"}])], None, "leaves out.*'add'"),
        (tool_chat("add")["messages"], None, "the template refuses"),
        (CHAT, each(HEADER + "{{ m.content }}").replace("messages", "messages[-2:]"), "told apart"),
        (
            CHAT,
            each(HEADER + "{{ m.content if loop.last else m.content[:1] }}" + END),
            "told apart",
        ),
    ],
)
def test_a_chat_that_cannot_be_labelled_is_an_error(tmp_path, tokenizer, messages, template, cause):
    ds = saved(tmp_path, {"messages": messages})
    ds = ds.tokenize_chat("messages", tokenizer, chat_template=template)
    with pytest.raises(hr.DataError, match=cause):
        list(ds)


def test_mistakes_in_the_call_are_found_at_once(tmp_path, tokenizer):
    ds = saved(tmp_path, {"messages": CHAT})
    for arguments, options, cause in [
        (("chat", tokenizer), {}, "no column 'chat' among"),
        ((hr.col("messages"), tokenizer), {}, "give its name"),
        (("messages", tokenizer.backend_tokenizer), {}, "AutoTokenizer"),
        (("messages", hub_models.folder("gpt2")), {}, "no chat template"),
        (("messages", tokenizer), {"chat_template": "{% for"}, "not Jinja"),
        (("messages", tokenizer), {"chat_template": "{{ messages[0].content }}"}, "told apart"),
    ]:
        with pytest.raises(hr.PlanError, match=cause):
            ds.tokenize_chat(*arguments, **options)
    with pytest.raises(hr.PlanError, match="one chat at a time"):
        ds.batch(2).tokenize_chat("messages", tokenizer)


def test_states_and_caches_notice_another_template(tmp_path, tokenizer):
    chats = saved(tmp_path, *({"messages": [user("?"), assistant(str(i))]} for i in range(4)))
    ds = chats.tokenize_chat("messages", tokenizer)
    other = chats.tokenize_chat("messages", tokenizer, chat_template=WITH_TOOLS)
    iterator = iter(ds)
    next(iterator)
    resumed = iter(pickle.loads(pickle.dumps(ds)))
    resumed.load_state_dict(iterator.state_dict())
    assert [learnt(tokenizer, row) for row in resumed] == [[f"{i}{END}"] for i in (1, 2, 3)]
    with pytest.raises(hr.StateError, match="tokenize_chat"):
        iter(other).load_state_dict(iterator.state_dict())
    for made in ds, other:
        cached = [row["input_ids"].tolist() for row in made.cache(tmp_path / "cache")]
        assert cached == [row["input_ids"].tolist() for row in made]


def test_max_length_cuts_both_columns(tmp_path, tokenizer):
    ds = saved(tmp_path, {"messages": CHAT})
    (whole,) = ds.tokenize_chat("messages", tokenizer)
    (cut,) = ds.tokenize_chat("messages", tokenizer, max_length=np.int64(24))
    assert {name: ids.tolist() for name, ids in cut.items()} == {
        name: ids[:24].tolist() for name, ids in whole.items()
    }


def test_padding_is_not_learnt(tmp_path, tokenizer):
    ds = saved(tmp_path, {"messages": CHAT[:3]}, {"messages": CHAT})
    rows = ds.tokenize_chat("messages", tokenizer)
    short, long = (row["labels"].tolist() for row in rows)
    for padding in {}, {"padding_values": tokenizer.pad_token_id}:
        (batch,) = rows.padded_batch(2, **padding)
        assert batch["labels"].tolist() == [short + [-100] * (len(long) - len(short)), long]


def test_the_page_on_chats_trains_on_replies_alone(tmp_path, tokenizer, monkeypatch):
    shape = {"n_embd": 4, "n_layer": 1, "n_head": 1, "n_positions": 64}
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**shape))
    seen = []
    model.register_forward_pre_hook(lambda _, __, named: seen.append(named), with_kwargs=True)
    monkeypatch.setattr(AutoTokenizer, "from_pretrained", lambda _: tokenizer)
    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", lambda _: model)
    monkeypatch.chdir(tmp_path)
    Path("chats").mkdir()
    Path("chats/a.jsonl.gz").write_bytes(gzip.compress(json.dumps({"messages": CHAT}).encode()))
    (code,) = pages.run_by(__file__, "docs/chats.md")
    exec(code.replace("1000", "1").replace("2048", "64"), {})
    row = {name: seen[-1][name][0] for name in ("input_ids", "labels")}
    assert learnt(tokenizer, row) == ["yes" + END, "はい" + END]
