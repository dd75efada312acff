"""The rules of docs/architecture.md that no compiler checks."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = ["arrowio", "core", "capi"]  # Lowest first.


def sources(layer):
    found = {path: path.read_text() for path in (ROOT / layer).rglob("*.go")}
    assert found
    return found.items()


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_downwards(layer):
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    for path, text in sources(layer):
        assert set(re.findall(r'"headrace/(\w+)[\w/]*"$', text, re.MULTILINE)) <= allowed, path


@pytest.mark.parametrize("layer", LAYERS)
def test_no_goroutine_starts_outside_a_group(layer):
    for path, text in sources(layer):
        assert path.name.endswith("_test.go") or not re.search(r"^\t+go ", text, re.MULTILINE), path
