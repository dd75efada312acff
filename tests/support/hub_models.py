"""The tokenizers that scripts/fetch_models.py has downloaded."""

import os
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


def folder(name):
    """The folder of a model such as "gpt2": tokenizer.json, tokenizer_config.json, config.json."""
    found = CACHE / "headrace" / "models" / name
    if not (found / "tokenizer.json").exists():
        pytest.skip(f"{name} has not been downloaded; ./build.sh test python does that")
    return found
