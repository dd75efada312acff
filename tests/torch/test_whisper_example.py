"""The real whisper-tiny hears in our features what it hears in its own."""

import runpy
import shutil
import sys

import pytest
from support import hub_models, pages


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_whisper_transcribes_a_shard(monkeypatch, capsys):
    model = str(hub_models.folder("whisper-tiny"))
    monkeypatch.setattr(sys, "argv", ["transcribe.py", "--model", model, "--clips", "1"])
    runpy.run_path(str(pages.ROOT / "examples" / "transcribe.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert "Heard: The weather is very good today." in printed
    assert "1 of 1 transcripts are those of the model's own" in printed
