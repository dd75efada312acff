"""Chats reach a real chat template, and PyTorch's loader, as lists of dicts."""

import json

import pyarrow as pa
import pytest
import torch
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

import headrace as hr

TEMPLATE = (
    "{% for message in messages %}<{{ message.role }}>{{ message.content or '' }}"
    "{% if message.tool_calls %}{{ message.tool_calls | tojson }}{% endif %}{% endfor %}"
)
CALLS = [{"name": "add", "arguments": {"a": 1, "b": [0.5, 2.0], "exact": True}}]
CHATS = [
    [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Grüß Gott"}],
    [{"role": "user", "content": "1+2?"}, {"role": "assistant", "tool_calls": CALLS}],
    [{"role": "user", "content": "Bye"}],
]
ROWS = [{"messages": chat} for chat in CHATS]


@pytest.fixture
def jsonl(tmp_path):
    (tmp_path / "chats.jsonl").write_text("".join(json.dumps(row) + "\n" for row in ROWS))
    return hr.read_jsonl(tmp_path / "chats.jsonl")


def test_a_chat_template_renders_what_it_does_from_the_original_chats(jsonl):
    words = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, chat_template=TEMPLATE)

    def render(chats):
        return tokenizer.apply_chat_template(chats, tokenize=False)

    want = render(CHATS)
    assert '"b": [0.5, 2.0], "exact": true' in want[1]
    for ds in (jsonl, hr.Dataset.from_sequence(ROWS)):
        assert list(ds.map(lambda row: render(row["messages"]))) == want
        assert list(ds.batch(2).map(lambda b: render(list(b["messages"]))).unbatch()) == want
        assert [render(row["messages"]) for row in ds.to_torch()] == want
        assert [
            text for b in ds.batch(2).to_torch() for text in render(list(b["messages"]))
        ] == want


def test_a_null_is_none_under_to_torch_and_tensors_inside_dicts_reach_the_device():
    item = pa.struct([("box", pa.list_(pa.float32(), 2)), ("label", pa.int32())])
    rows = [[{"box": [1, 2], "label": None}, {"box": [3, 4], "label": 5}], None]
    ds = hr.Dataset.from_arrow(pa.table({"objects": pa.array(rows, pa.list_(item))}))
    (batch,) = ds.batch(2).to_torch()
    for first, second in ([row["objects"] for row in ds.to_torch()], batch["objects"]):
        assert [(o["box"].tolist(), o["label"]) for o in first] == [([1, 2], None), ([3, 4], 5)]
        assert second is None
    assert batch["objects"].values["box"].dtype == torch.float32
    assert next(iter(ds.to_torch("meta")))["objects"][1]["box"].is_meta
