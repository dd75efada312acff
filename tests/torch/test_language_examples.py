"""The examples that pre-train and fine-tune learn, with the real tokenizers and tiny models."""

import re
import runpy
import sys

import transformers
from support import hub_models, pages


def losses(name, *arguments, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(pages.ROOT / "examples" / name), run_name="__main__")
    return map(float, re.search(r"Loss: from (\S+) to (\S+)", capsys.readouterr().out).groups())


def test_pretraining_learns(monkeypatch, capsys):
    arguments = "--model", hub_models.folder("gpt2"), "--steps", 16, "--length", 8
    first, last = losses("pretrain.py", *arguments, monkeypatch=monkeypatch, capsys=capsys)
    assert 10.5 < first < 11.1 and last < first - 0.3  # Guessing among 50,257 tokens costs 10.8.


def test_fine_tuning_learns(monkeypatch, capsys):
    def tiny(name, **_):
        shape = {"hidden_size": 64, "intermediate_size": 16, "num_hidden_layers": 1, "head_dim": 8}
        heads = {"num_attention_heads": 1, "num_key_value_heads": 1}
        transformers.set_seed(0)
        config = transformers.AutoConfig.from_pretrained(name, **shape, **heads, dtype="float32")
        return transformers.AutoModelForCausalLM.from_config(config)

    monkeypatch.setattr(transformers.AutoModelForCausalLM, "from_pretrained", tiny)
    arguments = "--model", hub_models.folder("SmolLM2-135M-Instruct"), "--length", 56
    arguments += "--steps", 5, "--rate", 0.02
    first, last = losses("fine_tune.py", *arguments, monkeypatch=monkeypatch, capsys=capsys)
    assert last < first - 1
