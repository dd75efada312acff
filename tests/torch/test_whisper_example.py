"""The real whisper-tiny hears in our features what it hears in its own."""

import runpy
import shutil
import sys

import pytest
import transformers
from support import hub_models, pages

import headrace as hr


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_whisper_transcribes_a_shard(monkeypatch, capsys):
    model = str(hub_models.folder("whisper-tiny"))
    monkeypatch.setattr(sys, "argv", ["transcribe.py", "--model", model, "--clips", "1"])
    runpy.run_path(str(pages.ROOT / "examples" / "transcribe.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "Heard: Please open the window and close the door." in printed
    assert "1 of 1 transcripts are those of the model's own" in printed


def test_the_labels_are_the_tokenizers():
    tokenizer = transformers.AutoTokenizer.from_pretrained(hub_models.folder("whisper-tiny"))
    tokenizer.set_prefix_tokens(language="en", task="transcribe")
    (labels,) = hr.Dataset.from_tensor_slices(["The old mill."]).map(hr.col().tokenize(tokenizer))
    assert labels.tolist() == tokenizer("The old mill.").input_ids
    assert tokenizer.decode(labels[:3]) == "<|startoftranscript|><|en|><|transcribe|>"
