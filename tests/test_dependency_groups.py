"""Each command of build.sh installs what its code imports.

The tests run with every group installed, so no other test notices a package in the wrong one.
"""

import ast
import re
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

tomllib = pytest.importorskip("tomllib")

ROOT = Path(__file__).parents[1]
GROUPS = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"]


def packages(group):
    for entry in GROUPS[group]:
        if isinstance(entry, dict):
            yield from packages(entry["include-group"])
        else:
            yield re.match(r"[\w-]+", entry)[0]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("folder", "groups", "brought_along"),
    [("bench", ["bench"], set()), ("examples", ["examples", "hf", "tensorflow"], {"keras"})],
)
def test_a_group_holds_what_its_folder_imports(folder, groups, brought_along):
    listed = {package for group in groups for package in packages(group)} | brought_along
    installed = {
        module
        for module, names in packages_distributions().items()
        if listed & {name.lower().replace("_", "-") for name in names}
    }
    paths = list((ROOT / folder).rglob("*.py"))
    own = {"headrace", folder, *(path.stem for path in (ROOT / folder).glob("*.py"))}
    imported = {module for path in paths for module in imports(path)}
    assert "numpy" in imported
    assert imported - own - sys.stdlib_module_names <= installed
