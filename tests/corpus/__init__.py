"""Tests over files that other projects wrote. They lie beside the clone, or in HEADRACE_CORPUS."""

import os
from pathlib import Path

import pytest

CORPUS = Path(os.environ.get("HEADRACE_CORPUS", Path(__file__).parents[3] / "shared/corpus"))
needs_corpus = pytest.mark.skipif(
    not CORPUS.is_dir(), reason=f"{CORPUS} is absent; name the corpus with HEADRACE_CORPUS"
)
