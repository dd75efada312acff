import json
import os
from pathlib import Path

import pytest

import headrace as hr

CORPUS = os.environ.get("HEADRACE_CORPUS")
FILES = sorted(Path(CORPUS, "csv").glob("*.csv")) if CORPUS else []

pytestmark = pytest.mark.skipif(not CORPUS, reason="HEADRACE_CORPUS is not set")


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_file_gives_the_values_of_its_json(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    assert list(hr.read_csv(path, dtypes="string")) == expected
    assert [{k: str(v) for k, v in row.items()} for row in hr.read_csv(path)] == expected
