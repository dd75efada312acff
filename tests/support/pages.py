"""Runs the Python blocks of the manual.

A page's blocks run in order and share a namespace, in which `hr` and `np` are already imported. The
working folder holds the files of sample_files.py. A comment just above a block changes how it runs:

    <!-- setup: ds = hr.Dataset.range(9) -->    runs first, and readers do not see it
    <!-- run by: tests/test_x.py -->            that test takes it with `run_by`, in any language
    <!-- not run: it needs a cluster -->        test_docs.py must list it too

A block that uses PyTorch, TensorFlow or Ray, and the later ones of its section, run only in that
framework's tests, and JAX runs with TensorFlow. Where there is no GPU, "cuda" is read as "cpu".

A guide is one program that makes its own files. It starts in an empty folder with nothing imported,
and a framework's part of it lasts to its end.
"""

import contextlib
import os
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import headrace as hr
from support import sample_files

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

_FRAMEWORKS = {
    "torch": re.compile(r"\b((to_)?torch(vision)?|timm|transformers)\b"),
    "tensorflow": re.compile(r"\b((to_)?tensorflow|keras|jax)\b|\btf\."),
    "ray": re.compile(r"\b(on_)?ray\b"),
}
_PARTS = re.compile(
    r"^(?P<heading>#+ )"
    r"|^(?:<!-- (?P<order>setup|run by|not run):(?P<detail>(?:(?!-->).)*)-->\s*)?"
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)


class Block(NamedTuple):
    line: int
    setup: str
    code: str
    framework: str | None


def is_guide(page):
    return page == ROOT / "docs/start.md" or page.parent == ROOT / "docs/guides"


def blocks_of(page):
    text, framework = page.read_text(), None
    for part in _PARTS.finditer(text):
        if part["heading"]:
            framework = framework if is_guide(page) else None
        elif part["language"] == "python" and part["order"] in (None, "setup"):
            code = re.sub(r"#.*", "", part["code"])
            used = [name for name, words in _FRAMEWORKS.items() if words.search(code)]
            line = text.count("\n", 0, part.start("code"))
            assert len(used) < 2, f"{page}:{line}: give each framework a block of its own"
            framework = used[0] if used else framework
            yield Block(line, (part["detail"] or "").strip(), part["code"], framework)


def fences_of(page):
    """Return every block of a page, with its `language`, `code`, `order` and `detail`."""
    return [part for part in _PARTS.finditer(page.read_text()) if not part["heading"]]


def run_by(test, name):
    """Return the code of each block that a page leaves to a test file."""
    wanted = ("run by", str(Path(test).relative_to(ROOT)))
    return [
        fence["code"]
        for fence in fences_of(ROOT / name)
        if (fence["order"], (fence["detail"] or "").strip()) == wanted
    ]


def frameworks_of(page):
    """A guide runs only once, with the framework that it ends in."""
    frameworks = [block.framework for block in blocks_of(page)]
    return frameworks[-1:] if is_guide(page) else frameworks


def pages_for(framework):
    """Return the name of each page that has a block for a framework, or for none."""
    return [str(page.relative_to(ROOT)) for page in PAGES if framework in frameworks_of(page)]


@contextlib.contextmanager
def in_an_empty_folder():
    before = Path.cwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


@contextlib.contextmanager
def among_sample_files():
    with in_an_empty_folder():
        sample_files.write(Path.cwd())
        yield


def run_page(name, framework=None, gpu=False):
    page, namespace = ROOT / name, {"__name__": "__main__"}
    if not is_guide(page):
        namespace |= {"hr": hr, "np": np}
    with in_an_empty_folder() if is_guide(page) else among_sample_files():
        for block in blocks_of(page):
            if block.framework in (None, framework):
                code = block.code if gpu else block.code.replace('"cuda"', '"cpu"')
                exec(block.setup, namespace)
                # Padded, so that a traceback gives the line of the page.
                exec(compile("\n" * block.line + code, str(page), "exec"), namespace)
    return namespace
