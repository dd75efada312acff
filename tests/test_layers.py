"""The rules of docs/architecture.md that no compiler checks."""

import ast
import collections
import functools
import graphlib
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# Lowest first. A package may import only those of earlier rows. A new package needs a place here.
GO_LAYERS = {
    "arrowio": [
        "inflate mem parallel propertytest streamcopy unzstd",
        "column",
        "column/columntest",
        "storage/localfs storage/objectstore",
        "storage/localcopy",
        "storage/readahead",
        "storage",
        "storage/compression storage/filelist storage/rooted",
        "storage/fileset",
        "formats",
        "storage/offsets",
        "storage/counts formats/formattest",
        "formats/indexed formats/text formats/textvalue",
        "formats/fromarrow formats/indexed/indexedtest formats/ipc/flatbuf",
        "formats/ipc formats/megatron",
        "formats/classfolder formats/csv formats/jsonl formats/npy formats/parquet",
        "formats/coco formats/tfrecord formats/webdataset",
        "formats/identify",
        "cabi",
        "writers",
    ],
    "core": [
        "admission launcher random textmap traits",
        "state summary tune",
        "explain",
        "expr/kernel expr/vector",
        "expr",
        "expr/numbers",
        "expr/features expr/files expr/lists expr/texts expr/times",
        "media/text/ascii media/text/chars media/text/trie",
        "media/text/pattern media/text/wordcache",
        "media/text/regex",
        "media/text/normalizer media/text/pretokenizer media/text/unigram media/text/wordpiece",
        "media/text/bpe",
        "media/text/tokenizer",
        "media/text",
        "media/audio/planar",
        "media/audio/codec media/audio/resample media/audio/spectral",
        "media/audio",
        "media/audio/features",
        "media/image/raster",
        "media/image/codec/vp8",
        "media/image/cocomask media/image/codec media/image/geometry media/image/imgproc",
        "media/image/mix",
        "media/image",
        "media/image/annotation",
        ".",
        "diskcache ragged rewrite",
        "ops",
        "ops/hostfn",
        "ops/batch ops/cache ops/combine ops/read ops/shuffle ops/source ops/split ops/transform",
        "ops/describe ops/write",
        "remote",
        "plan",
        "optest",
    ],
    "capi": ["environ", "exports", "."],
}
GO_HEIGHTS = {
    ROOT / top / package: (outer, inner)
    for outer, (top, rows) in enumerate(GO_LAYERS.items())
    for inner, row in enumerate(rows)
    for package in row.split()
}
GO_FILES = {path: path.read_text() for top in GO_LAYERS for path in (ROOT / top).rglob("*.go")}


def test_every_go_package_has_a_layer():
    assert {path.parent for path in GO_FILES} == set(GO_HEIGHTS)


def test_go_imports_point_downwards():
    imports = [
        (path, ROOT / name)
        for path, text in GO_FILES.items()
        for name in re.findall(r'^(?:import |\t)(?:\S+ )?"headrace/([\w/]+)"', text, re.MULTILINE)
    ]
    assert (ROOT / "capi" / "main.go", ROOT / "capi" / "exports") in imports
    for path, package in imports:
        own, other = GO_HEIGHTS[path.parent], GO_HEIGHTS[package]
        # A test may build on any package of its own top folder.
        assert other[0] <= own[0] if path.stem.endswith("_test") else other < own, (path, package)


def test_no_goroutine_starts_outside_a_group():
    for path, text in GO_FILES.items():
        assert path.stem.endswith("_test") or not re.search(r"^\t+go ", text, re.MULTILINE), path


# Lowest first. A part may import only those before it.
PYTHON_LAYERS = [
    "_errors",
    "_paths",
    "_stored",
    "_ragged",
    "_types",
    "_native",
    "_storage",
    "_expr",
    "expressions",
    "_states",
    "_summary",
    "_annotated",
    "_convert",
    "_functions",
    "_workers",
    "_ranks",
    "_plan",
    "_cache",
    "_chat",
    "_display",
    "_run",
    "_ray",
    "_pickles",
    "_iterator",
    "_frameworks",
    "_show",
    "_methods",
    "_dataset",
    "_readers",
    "__init__",
    "_cli",
    "__main__",
    "hf",
    "video",
]


def module_of(path):
    return ".".join(path.relative_to(ROOT / "python").with_suffix("").parts)


MODULES = {module_of(path): path for path in (ROOT / "python" / "headrace").rglob("*.py")}


def import_statements(node):
    """Yield those inside functions too, but not those that only the type checker reads."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        yield node
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from import_statements(child)


@functools.cache
def own_imports(module):
    """Return the modules of the package that a module imports."""
    found = set()
    for node in import_statements(ast.parse(MODULES[module].read_text())):
        origin = []
        if isinstance(node, ast.ImportFrom):
            relative = "." * node.level + (node.module or "")
            origin = [resolve_name(relative, module.rpartition(".")[0])]
        for alias in node.names:
            name = ".".join([*origin, alias.name])
            owners = [name, f"{name}.__init__", *origin, *(f"{o}.__init__" for o in origin)]
            found.update([owner for owner in owners if owner in MODULES][:1])
    return found


def python_layer(module):
    return module.split(".")[1]


def test_every_python_package_has_a_layer():
    assert set(map(python_layer, MODULES)) == set(PYTHON_LAYERS)


def test_python_imports_point_downwards():
    height = {module: PYTHON_LAYERS.index(python_layer(module)) for module in MODULES}
    pairs = [(module, other) for module in MODULES for other in own_imports(module)]
    assert ("headrace._methods.running", "headrace._ray.step") in pairs  # It lies inside a method.
    assert [(module, other) for module, other in pairs if height[other] > height[module]] == []


@pytest.mark.parametrize("part", [str, lambda module: module.rpartition(".")[0]])
def test_no_python_modules_or_folders_import_each_other_in_a_circle(part):
    graph = collections.defaultdict(set)
    for module in MODULES:
        # The public modules share a folder, and lie both above and beneath the packages.
        inner = {part(other) for other in own_imports(module)} - {part(module), "headrace"}
        graph[part(module)] |= inner
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(map(part, MODULES))


def test_every_python_package_says_its_job():
    for folder in {path.parent for path in MODULES.values()}:
        assert ast.get_docstring(ast.parse((folder / "__init__.py").read_text())), folder


def test_importing_headrace_imports_no_library_but_numpy():
    code = (
        "import sys, numpy.random; before = set(sys.modules); import headrace; "
        "print(*set(sys.modules) - before)"
    )
    child = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT / "python", capture_output=True, text=True
    )
    imported = {name.partition(".")[0] for name in child.stdout.split()}
    assert imported - sys.stdlib_module_names - {"numpy"} == {"headrace"}, child.stderr


def test_no_python_code_asks_for_an_operators_name():
    for module, path in MODULES.items():
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Compare | ast.Match):
                subject = node.left if isinstance(node, ast.Compare) else node.subject
                assert getattr(subject, "attr", None) != "op", (module, node.lineno)


def test_a_pipeline_without_functions_does_not_import_what_runs_them():
    code = "import sys, headrace; list(headrace.Dataset.range(3).batch(2)); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "python", text=True)
    late = {"headrace._cache.step", "headrace._convert.encode", "headrace._workers.thread"}
    assert late <= set(MODULES)
    assert late.isdisjoint(modules.split())
