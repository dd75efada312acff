"""The manual's examples run. pages.py says how."""

import traceback
from pathlib import Path

import pages
import pytest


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
