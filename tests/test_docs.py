"""The manual's examples run. pages.py says how."""

import json
import re
import subprocess
import traceback
from pathlib import Path

import numpy as np
import pytest
from support import pages

import headrace as hr

NAMES = [str(page.relative_to(pages.ROOT)) for page in pages.PAGES]

# The languages of the blocks that no test runs. None of them is a program.
NOT_RUN = {
    "README.md": ["sh"],
    "docs/architecture.md": ["text"],
    "docs/c.md": ["sh"],
    "docs/installing.md": ["sh", "sh"],
    "docs/internals/caches.md": ["text"],
    "docs/performance.md": ["text"],
    "docs/tuning.md": ["text"],
}


@pytest.mark.parametrize("page", pages.pages_for(None))
def test_the_examples_of_a_page_run(page):
    pages.run_page(page)


def test_a_failing_example_is_reported_at_its_line(tmp_path):
    lines = [
        "<!-- not run: it is only a sketch -->",
        "```python\nraise KeyError\n```",
        "```python\nimport torch\n```",
        "```python\nraise KeyError  # It goes on from the block before.\n```",
        "## Next",
        "<!-- setup: n = 2 -->",
        "```python\nassert n == 3\n```",
    ]
    (tmp_path / "page.md").write_text("\n".join(lines))
    with pytest.raises(AssertionError) as caught:
        pages.run_page(tmp_path / "page.md")
    frame = traceback.extract_tb(caught.tb)[-1]
    assert (Path(frame.filename).name, frame.line) == ("page.md", "assert n == 3")


def is_run(name, fence):
    if fence["order"] == "run by":
        return f'run_by(__file__, "{name}")' in (pages.ROOT / fence["detail"].strip()).read_text()
    if name == "docs/c.md" and fence["language"] != "python":  # By installed/test_install.py.
        return fence["language"] in ("c", "cpp", "cmake") or "pkg-config" in fence["code"]
    return fence["language"] == "python" and fence["order"] != "not run"


@pytest.mark.parametrize("name", NAMES)
def test_no_block_escapes_the_tests(name):
    fences = pages.fences_of(pages.ROOT / name)
    marks = re.findall("```|~~~", (pages.ROOT / name).read_text())
    assert len(marks) == 2 * len(fences), "start each fence at the margin, with only its language"
    left = [fence for fence in fences if not is_run(name, fence)]
    assert [fence["language"] for fence in left] == NOT_RUN.get(name, [])
    assert all(fence["order"] == "not run" for fence in left)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def links(page):
    """Yield the file and the anchor of each link within the repository."""
    for target in re.findall(r"\]\((?!https:)([^)]+)\)", re.sub("`[^`]*`", "", prose(page))):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("name", NAMES)
def test_every_link_leads_somewhere(name):
    for path, anchor in links(pages.ROOT / name):
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(path).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_links_lead_from_the_readme_to_every_page():
    """A code host has no navigation."""
    reached, waiting = set(), [pages.ROOT / "README.md"]
    while waiting:
        reached.add(page := waiting.pop())
        waiting += {path for path, _ in links(page) if path.suffix == ".md"} - reached
    assert set(pages.PAGES) - reached == set()


def test_a_dataset_prints_as_shown(capsys):
    (shown,) = pages.run_by(__file__, "docs/operators.md")
    pages.run_page("docs/operators.md")
    assert shown in capsys.readouterr().out


def test_the_json_of_an_expression_is_as_shown():
    (shown,) = pages.run_by(__file__, "docs/internals/expressions.md")
    rows = hr.Dataset.range(1).map({"x": hr.col()}).map(hr.col("x").cast("float32") / 255)
    assert json.loads(rows.to_json())["steps"][-1]["expressions"] == json.loads(shown)


def wording(message):
    return " ".join(re.sub(r"\d+", "0", message).split())


def test_the_state_that_is_shown_restores_and_its_error_is_worded_as_shown(tmp_path):
    (error,) = pages.run_by(__file__, "docs/resume.md")
    (state,) = pages.run_by(__file__, "docs/internals/states.md")
    batches = iter(hr.Dataset.range(100).batch(10))
    batches.load_state_dict(json.loads(state))
    assert next(batches)[0] == 30

    for number in (17, 20):
        (tmp_path / f"part-0{number}.txt").write_text("a")
    saved = iter(hr.read_text(tmp_path)).state_dict()
    (tmp_path / "part-017.txt").unlink()
    (tmp_path / "part-020.txt").write_text("ab")
    with pytest.raises(hr.StateError) as caught:
        iter(hr.read_text(tmp_path)).load_state_dict(saved)
    assert wording(error).removesuffix(" ...") in wording(str(caught.value))


def test_a_memory_error_is_worded_as_shown():
    (shown,) = pages.run_by(__file__, "docs/tuning.md")
    large = hr.Dataset.range(64).map(lambda _: np.zeros(1 << 20, np.uint8))
    with pytest.raises(hr.MemoryLimitError) as caught:
        list(large.shuffle(64).with_options(memory_limit="16MiB"))
    assert wording(shown) == wording(str(caught.value))


def test_tar_writes_a_shard_as_shown_and_its_index_has_the_fields_shown(tmp_path):
    (command,) = pages.run_by(__file__, "docs/formats/webdataset.md")
    (tmp_path / "samples").mkdir()
    for number in range(27):
        (tmp_path / "samples" / f"{number:02}.jpg").write_bytes(bytes(200_000))
        (tmp_path / "samples" / f"{number:02}.cls").write_text(str(number))
    subprocess.run(["sh", "-c", command], cwd=tmp_path, check=True)
    shard = hr.read_webdataset(tmp_path / "train-000.tar")
    assert [sample["cls"] for sample in shard] == list(range(27))

    (shown,) = map(json.loads, pages.run_by(__file__, "docs/internals/indexes.md"))
    shard.write_index()
    written = json.loads((tmp_path / ".headrace-index.json").read_text())
    assert written.keys() == shown.keys()
    assert written["files"][0].keys() == shown["files"][0].keys()
    assert written["files"][0]["reader"] == shown["files"][0]["reader"]
