"""The site that `./build.sh docs` has built is whole, and needs no other host."""

import ast
import html
import re

import pytest
from support.pages import ROOT

import headrace as hr

SITE = ROOT / "build/site"
PACKAGE = ROOT / "python/headrace"
LOADER = "headrace._frameworks.pytorch.loader.Loader"

# An object's heading, any signature, and then the first paragraph of its docstring.
DOCUMENTED = re.compile(
    r'<h\d id="(headrace[\w.]+)" class="doc doc-heading">(?:(?!<h\d).)*?'
    r'<div class="doc doc-contents[^>]*>\s*<p>',
    re.DOTALL,
)


@pytest.fixture(scope="module")
def site():
    """The text of each page, by its path."""
    found = {str(page.relative_to(SITE)): page.read_text() for page in SITE.rglob("*.html")}
    assert found, "run ./build.sh docs first"
    return found


def members_of(cls):
    """Return the public names that a class has from Headrace's own classes."""
    own = [base for base in cls.__mro__ if base.__module__.startswith("headrace")]
    names = {name for base in own for name in (*vars(base), *getattr(base, "__annotations__", ()))}
    return {name for name in names if not name.startswith("_")}


def public_names():
    """Yield every public name. Modules that import a framework are only parsed."""
    for name in hr.__all__:
        yield f"headrace.{name}"
        if isinstance(value := getattr(hr, name), type):
            yield from (f"headrace.{name}.{member}" for member in members_of(value))

    for package in PACKAGE.glob("[!_]*/__init__.py"):
        (names,) = re.findall(r"^__all__ = (\[.*?\])", package.read_text(), re.M | re.S)
        yield from (f"headrace.{package.parent.name}.{name}" for name in ast.literal_eval(names))

    module = ast.parse((PACKAGE / "_frameworks/pytorch/loader.py").read_text())
    (loader,) = (node for node in module.body if getattr(node, "name", "") == "Loader")
    for node in loader.body:
        is_method = isinstance(node, ast.FunctionDef) and not node.decorator_list
        if is_method and not node.name.startswith("_"):
            yield f"{LOADER}.{node.name}"


def test_every_public_name_is_in_the_reference_with_a_docstring(site):
    names = set(public_names())
    inherited = {"headrace.Dataset.batch", "headrace.Expr.resize"}
    assert {*inherited, "headrace.hf.Trainer", f"{LOADER}.state_dict"} <= names

    reference = "".join(text for path, text in site.items() if path.startswith("reference/"))
    assert sorted(names - set(DOCUMENTED.findall(reference))) == []


def test_nothing_is_fetched_from_another_host(site):
    fetched = re.compile(r'<(?!a )\w+ [^>]*\b(?:src|href)="(?:\w+:)?//[^"]*')
    assert [match for text in site.values() for match in fetched.findall(text)] == []
    styles = "".join(sheet.read_text() for sheet in SITE.rglob("*.css"))
    assert re.findall(r"""@import|url\(["']?(?:\w+:)?//""", styles) == []


def test_a_link_to_a_source_file_leads_to_its_text(site):
    assert 'href="../source/include/headrace.h.html"' in site["reference/index.html"]
    shown = html.unescape(re.sub("<[^>]*>", "", site["source/include/headrace.h.html"]))
    assert (ROOT / "include/headrace.h").read_text().strip() in shown


def test_no_list_or_table_is_left_as_plain_text(site):
    """Unlike a code host, MkDocs needs an empty line before each, and nests lists by 4 spaces."""
    unrendered = re.compile(r"^(?:<p>)?(?: *(?:[-*]|1\.) |\|).*", re.MULTILINE)
    for path, text in site.items():
        prose = re.sub(r"<(pre|code|script)\b.*?</\1>", "code", text, flags=re.DOTALL)
        assert unrendered.findall(prose.partition("<article")[2]) == [], path
